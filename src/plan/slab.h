/* Where a selection of a virtual dataset meets its mappings. */
#ifndef H5READER_PLAN_SLAB_H
#define H5READER_PLAN_SLAB_H

#include "plan/geometry.h"
#include "plan/hyperslab.h"

/* A box of the virtual dataset whose elements are also consecutive. */
typedef struct {
    const geometry *dataset;
    box box;
    h5reader_range span;
} slab;

/* Whether the selection has an element in the slab that lies within these bounds, one range an
 * axis; and whether it has one that belongs to the hyperslab. */
bool slab_touches(const slab *s, const region *wanted, const h5reader_range *bounds);
bool slab_meets(const slab *s, const region *wanted, const hyperslab *mapped);

/* Whether the selection is a product; and if so its axis `k`, as it was before it was folded. */
bool slab_takes_axes(const slab *s, const region *wanted);
axis slab_wanted_axis(const slab *s, const region *wanted, size_t k);

/* `room` is for the copy's axes. */
region folded_copy(const region *r, axis *room);

/* Consecutive elements that two regions share, and where they start in each. */
typedef struct {
    uint64_t index, length;
    uint64_t positions[2];
} shared_run;

/* The first within a span that is not empty; of length 0 if there is none. */
shared_run next_shared_run(const region *first, const region *second, h5reader_range span);

#endif
