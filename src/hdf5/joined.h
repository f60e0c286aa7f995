/* Makes a mapped dataset of parts that follow one another along an axis. join_begin needs the lock
 * and a scope, and join_measure the lock. */
#ifndef H5READER_HDF5_JOINED_H
#define H5READER_HDF5_JOINED_H

#include "hdf5/mapped.h"

#include <h5reader/joined.h>

typedef struct {
    stored_dataset *dataset;
    const char *name;
    h5reader_join_options options;
    size_t part_axis_count; /* 0 for scalars */
} join;

/* Opens the dataset in the first part's file, and takes the type and the other axes from there. */
h5reader_status join_begin(join *j, const hdf5_file *first);

/* Checks a part against the first, and gives its length along the joined axis. That is NO_INDEX for
 * an absent part that is to be left out. */
h5reader_status join_measure(const join *j, const char *path, uint64_t *length);

h5reader_status join_finish(const join *j, char *const *paths, const uint64_t *lengths,
                            size_t count);

#endif
