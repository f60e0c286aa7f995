/* What the library's own readers of B-trees and heaps must know of a file. */
#ifndef H5READER_HDF5_FILE_FORMAT_H
#define H5READER_HDF5_FILE_FORMAT_H

#include "hdf5/library.h"

typedef struct {
    /* False if only HDF5 can find the structures. A file may keep an image of HDF5's metadata
     * cache, and what lies at the address of a structure in that image is then stale. */
    bool lies_at_addresses;
    uint64_t base; /* the offset in the file that addresses count from */
    size_t address_bytes, length_bytes;
    size_t most_tree_entries; /* in a node of a chunk index */
} file_format;

/* Of the file that holds `object`. Needs the lock. */
h5reader_status file_format_of(h5reader_hid object, file_format *format);

#endif
