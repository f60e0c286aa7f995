/* Walks a region in ascending spans of indices, bridging small gaps. Rows that lie close together
 * are passed in one step, so a dense product or stride is never walked element by element. */
#ifndef H5READER_PLAN_CURSOR_H
#define H5READER_PLAN_CURSOR_H

#include "selection/region.h"

typedef struct {
    h5reader_range span; /* begins at NO_INDEX after the last */
    const region *whole;
    uint64_t gap, limit;

    /* The axis being walked. Each of its indices stands for `scale` of the region's, of which the
     * first `lead` and the last `tail` are not selected. */
    const axis *walked;
    uint64_t scale, lead, tail;
    uint64_t row, run;
} cursor;

/* Starts at the first span inside `window`. The region must not be empty. */
void cursor_start(cursor *c, const region *r, h5reader_range window, uint64_t gap);
void cursor_advance(cursor *c);

#endif
