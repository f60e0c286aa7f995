/* Finds chunks in a version 1 B-tree, which is the chunk index of HDF5's default format, without
 * going through HDF5 for each one. */
#ifndef H5READER_HDF5_CHUNK_TREE_H
#define H5READER_HDF5_CHUNK_TREE_H

#include "hdf5/dataset.h"

typedef struct {
    uint64_t chunk;
    uint64_t offset, bytes; /* 0 bytes: never written, and the dataset's fill value is known */
    uint32_t skipped_filters;
} chunk_location;

/* Fetches several leaves at the same time, as storage_fetch would one by one. Zeroed, it is that.
 */
typedef struct {
    h5reader_status (*fetch)(void *context, storage *from, const h5reader_extent *extents,
                             size_t count);
    void *context;
} leaf_readers;

/* Sets `d->tree`, unless the dataset has another kind of index. Needs the lock, a scope and the
 * dataset's handle. */
h5reader_status chunk_tree_locate(stored_dataset *d);

/* For a dataset whose tree is known. Fills in each location for whose `chunk` it finds a sound
 * entry, and leaves the others alone. Ascending chunks read each node once. It makes no call to
 * HDF5. */
h5reader_status chunk_tree_find(const stored_dataset *d, leaf_readers readers,
                                chunk_location *locations, size_t count);

h5reader_status fail_damaged_index(void);

#endif
