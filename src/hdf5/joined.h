/* Makes a mapped dataset of parts that follow one another along an axis, or lie at given origins.
 * join_begin needs the lock and a scope, and join_measure the lock. */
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

/* What is known of a part: these numbers, and then its shape. All are 0 for an absent part that is
 * to be left out, and all are below 2^63. */
enum { PART_IS_PRESENT, PART_IDENTITY, PART_SHAPE };

static inline size_t part_fact_count(const join *j) {
    return PART_SHAPE + larger(j->part_axis_count, 1);
}

/* Checks a part against the first, and fills in its zeroed `facts` and description. */
h5reader_status join_measure(const join *j, const char *path, uint64_t *facts,
                             source_description *described);

/* `facts`, `described` and the options' origins have a row for each path. It takes over the
 * descriptions that it empties. Needs the lock. */
h5reader_status join_finish(const join *j, char *const *paths, const uint64_t *facts,
                            source_description *described, size_t count);

#endif
