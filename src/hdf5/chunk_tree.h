/* Finds chunks in a version 1 B-tree, which is the chunk index of HDF5's default format, without
 * going through HDF5 for each one. All of these calls need the lock and a scope. */
#ifndef H5READER_HDF5_CHUNK_TREE_H
#define H5READER_HDF5_CHUNK_TREE_H

#include "hdf5/dataset.h"

typedef struct {
    uint64_t chunk;
    uint64_t offset, bytes; /* 0 bytes: never written, and the dataset's fill value is known */
    uint32_t skipped_filters;
} chunk_location;

typedef struct chunk_tree chunk_tree;

/* Gives a tree for free(), or NULL if the dataset has another kind of index. */
h5reader_status chunk_tree_open(const stored_dataset *d, chunk_tree **opened);

/* Looks for the chunk whose first element is at `origin`. Leaves `location` alone unless it finds a
 * sound entry. Ascending chunks read each node once. */
h5reader_status chunk_tree_find(chunk_tree *tree, const uint64_t *origin, chunk_location *location);

h5reader_status fail_damaged_index(void);

#endif
