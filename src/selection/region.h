/* A canonical selection bound to a shape. Elements are named by their row-major index in that
 * shape, which rises with their position in the selection. */
#ifndef H5READER_SELECTION_REGION_H
#define H5READER_SELECTION_REGION_H

#include "selection/axis.h"

#include <h5reader.h>

#define NO_INDEX UINT64_MAX

typedef struct {
    size_t axis_count;
    axis *axes;
    bool is_flat; /* its one axis holds indices from geometry_flat_index */
} region;

uint64_t region_size(const region *r);

/* Folds whole inner axes into the one before, which keeps every index and position. With a
 * `chunk_shape`, only axes that one chunk spans exactly. The region must not be empty. */
void region_fold(region *r, const uint64_t *chunk_shape);

/* These three need a region that is not empty. */
uint64_t region_count_before(const region *r, uint64_t index);
uint64_t region_index_at(const region *r, uint64_t position);
uint64_t region_next(const region *r, uint64_t index); /* at or after; else NO_INDEX */

typedef struct {
    uint64_t begin[H5READER_MAX_AXES], end[H5READER_MAX_AXES];
} box;

/* The largest box that starts at `span.begin` and is a prefix of the span; returns its elements.
 * A span is the union of fewer than 2 * axis_count of them. */
uint64_t leading_box(size_t axis_count, const uint64_t *shape, h5reader_range span, box *b);

#endif
