/* Which positions of a selection some mapping has already supplied. Mappings may overlap and leave
 * holes, but each position must be given exactly one value. */
#ifndef H5READER_PLAN_COVERAGE_H
#define H5READER_PLAN_COVERAGE_H

#include "plan/hyperslab.h"

typedef struct {
    uint64_t *bits; /* one for each of `positions`; zeroed at first */
    h5reader_range positions;
    uint64_t covered;
} coverage;

static inline uint64_t coverage_words(h5reader_range positions) {
    return divide_up(positions.end - positions.begin, 64);
}

/* How many of `count` positions from `position` on are covered, before the first that is not. */
uint64_t coverage_skip(const coverage *c, uint64_t position, uint64_t count);

/* Covers the first run within `within` that is not covered yet, and returns it. Empty if none. */
h5reader_range coverage_take_run(coverage *c, h5reader_range within);

/* Covers all the positions that are this region's indices or, if any is covered already, none. */
bool coverage_take_all(coverage *c, const region *positions);

#endif
