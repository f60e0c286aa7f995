/* Carries a selection of a virtual dataset through one mapping, to a selection of the source. The
 * n-th element of the mapping's virtual side is the n-th of its source side. */
#ifndef H5READER_PLAN_PROJECTION_H
#define H5READER_PLAN_PROJECTION_H

#include "plan/coverage.h"
#include "plan/geometry.h"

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

/* Projects and covers the wanted elements that are not covered yet, from `*cursor` on. That starts
 * as 0, and is NO_INDEX when none is left. Free the projection after a failure too. */
h5reader_status project(const projection_task *task, uint64_t *cursor, projection *p);

/* Likewise for the positions that no mapping has covered. Their source has one axis. */
h5reader_status project_holes(coverage *c, uint64_t *cursor, projection *p);

void projection_free(projection *p);

#endif
