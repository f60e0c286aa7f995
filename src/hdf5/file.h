/* An HDF5 file and the names in it. All but closing need the lock and a watch. */
#ifndef H5READER_HDF5_FILE_H
#define H5READER_HDF5_FILE_H

#include "hdf5/driver.h"

typedef struct {
    h5reader_hid id; /* 0 until it is open */
    unsigned generation;
    uint64_t owner; /* for watch_begin */
    meter *meter;
    bool has_own_driver; /* and so has every file that its links lead to */
    bool fills_missing_sources;
    bool read_failed; /* HDF5 may have kept half an object header, and would fail on it for ever */
} hdf5_file;

h5reader_status hdf5_file_open(hdf5_file *file, const char *path, h5reader_hid file_access);

/* Starts again with an empty cache, under a watch with a new owner. Open datasets are unaffected.
 */
h5reader_status hdf5_file_reopen(hdf5_file *file, const char *path);
void hdf5_file_close(hdf5_file *file);

h5reader_status hdf5_find_object(const hdf5_file *file, const char *path,
                                 h5reader_object_kind *kind);

/* After HDF5 refused to open `path` as `expected` (OTHER: as anything): fails with the cause. */
h5reader_status hdf5_explain_refusal(const hdf5_file *file, const char *path,
                                     h5reader_object_kind expected);

typedef enum { LIST_MEMBERS, LIST_TREE, LIST_ATTRIBUTES } listing_kind;

h5reader_status hdf5_list(const hdf5_file *file, const char *path, listing_kind what,
                          h5reader_listing **listing);

#endif
