/* A region as HDF5 selections, a bounded part at a time. HDF5's unions are quadratic to build, and
 * wrong unless made of single blocks in ascending order. So a part is a few hundred such blocks or,
 * where the runs are short, a list of points. */
#ifndef H5READER_HDF5_SPACES_H
#define H5READER_HDF5_SPACES_H

#include "hdf5/dataset.h"
#include "plan/cursor.h"

enum { MOST_KEPT_PARTS = 64 };

typedef struct {
    h5reader_hid space;
    uint64_t count;
} selected_part;

/* Starts as zeros. It keeps a short selection's unions, for the next dataset of the same shape. */
typedef struct {
    const stored_dataset *dataset;
    const h5reader_selection *selection;
    uint64_t most;
    cursor next;
    bool as_points;
    selected_part parts[MOST_KEPT_PARTS];
    size_t part_count, given;
    bool has_dropped_parts;
} space_maker;

bool have_one_shape(const geometry *a, const geometry *b);

/* `f` is the selection's footprint in the dataset. A part has at most `most` elements. */
void space_maker_start(space_maker *m, const stored_dataset *d, const h5reader_selection *selection,
                       const footprint *f, uint64_t most);

/* The next part, which is empty after the last, and valid until the next call. Takes the lock. */
h5reader_status space_make(space_maker *m, selected_part *part);
void space_maker_free(space_maker *m);

#endif
