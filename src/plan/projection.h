/* Carries a selection of a virtual dataset through one mapping, to a selection of the source. The
 * n-th element of the mapping's virtual side is the n-th of its source side. */
#ifndef H5READER_PLAN_PROJECTION_H
#define H5READER_PLAN_PROJECTION_H

#include "plan/coverage.h"
#include "plan/slab.h"

/* Some of what a selection wants of one source. */
typedef struct {
    region source;    /* a product of its axes, or flat as a footprint is */
    region placement; /* its n-th index is the selection's position for the n-th source element */
    uint64_t size;
    uint64_t listed_runs; /* in its arrays */
} projection;

typedef struct {
    const slab *slab;
    const region *wanted;
    coverage *coverage;
    const hyperslab *virtual_side, *source_side;
    const geometry *source;
} projection_task;

/* The next two project the wanted elements that are not covered yet, and cover them. Free the
 * projection after a failure too. */

/* All at once, axis by axis. Leaves the size 0, and covers nothing, unless the selection is a
 * product and the sides have the same shape, and nothing is covered already or lies beyond the
 * source. */
h5reader_status project_axes(const projection_task *task, projection *p);

/* Any selection through any mapping, run by run, a bounded number at a time. `*cursor` starts as 0,
 * and is NO_INDEX when none is left. */
h5reader_status project_runs(const projection_task *task, uint64_t *cursor, projection *p);

/* Likewise for the positions that no mapping has covered. Their source has one axis. */
h5reader_status project_holes(coverage *c, uint64_t *cursor, projection *p);

void projection_free(projection *p);

/* The rest is shared by the ways of projecting. */

/* A projection lists no more runs than this, beyond those that the selection lists itself. */
enum { MOST_RUNS = 65536 };

h5reader_status projection_allocate(projection *p, size_t source_axes, size_t placement_axes);
h5reader_status projection_finish_axis(projection *p, axis_builder *b, uint64_t extent,
                                       axis *built);

#endif
