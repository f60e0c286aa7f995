/* A region as HDF5 selections, a bounded part at a time. HDF5's unions are quadratic to build, and
 * wrong unless made of single blocks in ascending order. So a part is a few hundred such blocks or,
 * where the runs are short, a list of points. */
#ifndef H5READER_HDF5_SPACES_H
#define H5READER_HDF5_SPACES_H

#include "hdf5/dataset.h"
#include "plan/cursor.h"

typedef struct {
    const stored_dataset *dataset;
    cursor next;
    bool as_points;
} space_maker;

void space_maker_start(space_maker *m, const stored_dataset *d, const footprint *f);

/* Selects the next `*count` elements: at most `most`, and none after the last. Takes the lock. */
h5reader_status space_make(space_maker *m, uint64_t most, h5reader_hid *space, uint64_t *count);

#endif
