/* One side of a virtual dataset's mapping: the elements that it takes, in row-major order. */
#ifndef H5READER_PLAN_HYPERSLAB_H
#define H5READER_PLAN_HYPERSLAB_H

#include "plan/axis_builder.h"
#include "selection/region.h"

/* Zero-initialised, it stands for the whole of a source whose shape is not known yet. */
typedef struct {
    size_t axis_count;
    uint64_t size;
    h5reader_range *bounds; /* on each axis */

    /* A product of axes or, if it is flat, one axis of row-major indices. Either is bound to the
     * shape that was given to hyperslab_bind. */
    region indices;
    buffer boxes; /* of a flat one, until it is bound */
} hyperslab;

/* Free a hyperslab after a failure too. */

/* On each axis, the first `sizes[k]` indices of its stride, whatever the stride's count. */
h5reader_status hyperslab_from_strides(hyperslab *h, size_t axis_count, const stride *strides,
                                       const uint64_t *sizes);

/* From disjoint boxes, each `axis_count` ranges, whose memory it takes over. */
h5reader_status hyperslab_from_boxes(hyperslab *h, size_t axis_count, buffer boxes);

/* Fails if it reaches outside the shape. A NULL shape is the smallest that holds it. */
h5reader_status hyperslab_bind(hyperslab *h, const uint64_t *shape);
void hyperslab_free(hyperslab *h);

/* Whether two of one size are products of the same shape, but for axes of one index. If so,
 * `partners` has the axis of `b` for each axis of `a`, or SIZE_MAX for an axis of one index. */
bool hyperslab_pair_axes(const hyperslab *a, const hyperslab *b, size_t *partners);

/* How many indices of an endless stride lie below `end`. */
uint64_t stride_size_below(stride s, uint64_t end);

/* The elements of a region from `position` on, at most `most`, as far as they form one stride of
 * row-major indices. */
stride region_stride_at(const region *r, uint64_t position, uint64_t most);

#endif
