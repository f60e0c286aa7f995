/* Builds an axis run by run. While the runs are equally long and equally far apart it needs no
 * memory, so a stride stays a stride. */
#ifndef H5READER_PLAN_AXIS_BUILDER_H
#define H5READER_PLAN_AXIS_BUILDER_H

#include "base/memory.h"
#include "selection/axis.h"

/* `count` runs of `length` indices, `step` apart. */
typedef struct {
    uint64_t first, length, step, count;
} stride;

static inline stride one_run(uint64_t first, uint64_t length) {
    return (stride){first, length, length, 1};
}

/* Zero-initialised, it is empty. */
typedef struct {
    stride regular;           /* the runs so far, unless they are listed */
    buffer starts, positions; /* the list */
    uint64_t size;
    stride last; /* held back, since the next run may continue it */
    h5reader_status status;
} axis_builder;

/* A failure is kept for axis_builder_finish. */
void axis_builder_add(axis_builder *b, stride runs);

static inline uint64_t axis_builder_listed(const axis_builder *b) {
    return b->starts.size / sizeof(uint64_t);
}

/* Gives its arrays to `built`, for axis_free_arrays, after a failure too. */
h5reader_status axis_builder_finish(axis_builder *b, uint64_t extent, axis *built);
void axis_free_arrays(axis *a);

#endif
