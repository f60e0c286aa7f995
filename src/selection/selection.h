/* The public selection: a product of shared, immutable axes. */
#ifndef H5READER_SELECTION_SELECTION_H
#define H5READER_SELECTION_SELECTION_H

#include "selection/canonical.h"

struct h5reader_selection {
    size_t axis_count;
    selected_axis *axes[];
};

/* The selection's own axis `k`; NULL where it takes the dataset's whole. */
static inline const selected_axis *selection_axis(const h5reader_selection *s, size_t k) {
    return k < s->axis_count && !s->axes[k]->whole ? s->axes[k] : NULL;
}

/* Checks it against a shape, and gives the elements that a read returns. */
h5reader_status selection_check(const h5reader_selection *s, size_t axis_count,
                                const uint64_t *shape, uint64_t *elements);

/* Axis `k` as it applies to a dataset of that extent. */
axis selection_bind(const h5reader_selection *s, size_t k, uint64_t extent);

#endif
