/* Where a selection's values go in the output, if not simply one after another. */
#ifndef H5READER_SELECTION_PLACEMENT_H
#define H5READER_SELECTION_PLACEMENT_H

#include "selection/selection.h"

typedef struct {
    uint64_t length;
    int64_t stride;
} placed_axis;

/* The values are a row-major array, with a stride on each axis. Axes that continue one another
 * have been joined. Distances are in bytes or, if it is padded, in cells. A cell is all the
 * elements that share their indices on these axes. */
struct placement {
    bool is_padded;
    uint64_t size;    /* the product of the lengths */
    uint64_t origin;  /* from the output's start to the first value */
    uint64_t highest; /* from the first value to the highest */
    uint64_t room;    /* the least distance between two values */

    /* If it is scattered, it has runs in place of axes. Run i takes the values from run_places[i]
     * up to run_places[i + 1], and starts at the output's element run_starts[i]. */
    uint64_t *run_places, *run_starts;
    size_t run_count;

    size_t axis_count;
    placed_axis axes[];
};

/* The same elements, placed inside a larger row-major array. On each of the first `axis_count`
 * axes, the selection's `sizes` values go to index `before` and up, of `padded_sizes`. Further axes
 * have no padding. It serves any type and any `out_stride`, and the padding is never written. */
h5reader_selection *selection_padded(const h5reader_selection *selection, const uint64_t *sizes,
                                     const uint64_t *before, const uint64_t *padded_sizes,
                                     size_t axis_count);

/* The same elements, which fill these runs of the output's elements one after another. The runs
 * must be disjoint, and may be in any order. It serves any type and any `out_stride`. */
h5reader_selection *selection_scattered(const h5reader_selection *selection,
                                        const h5reader_range *runs, size_t count);

struct value_run;

/* Turns stored elements, which hold no pointers, into values of `bytes`. Any thread may call it. */
struct converter {
    h5reader_status (*convert)(const void *context, struct value_run run);
    const void *context;
    size_t bytes;
};

/* The same elements and placement, for a read as H5READER_NATIVE that converts them in its own way.
 * An element that is named twice is converted once, and all its `bytes` are then copied. */
h5reader_selection *selection_converted(const h5reader_selection *selection, converter conversion);

static inline uint64_t distance_of(int64_t step) {
    return step < 0 ? 0 - (uint64_t)step : (uint64_t)step;
}

#endif
