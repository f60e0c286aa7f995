/* One axis of a canonical selection: runs of indices that are sorted, disjoint and not empty. A
 * selected index's position is the number of selected indices before it. */
#ifndef H5READER_SELECTION_AXIS_H
#define H5READER_SELECTION_AXIS_H

#include "base/arithmetic.h"

/* A view: it owns neither array. A stride or a single range needs no array at all. */
typedef struct {
    uint64_t count;
    const uint64_t *starts;    /* NULL: run i starts at first + i * step */
    const uint64_t *positions; /* count + 1 of them; NULL: every run is `length` long */
    uint64_t first, step, length;
    uint64_t scale;  /* multiplies all the above, where whole inner axes are folded into this one */
    uint64_t extent; /* of the dataset along it, scaled; 0 until it is bound to one */
} axis;

static inline axis axis_of_range(uint64_t begin, uint64_t end) {
    uint64_t length = larger(end - begin, 1);
    return (axis){
        .count = end > begin, .first = begin, .step = length, .length = length, .scale = 1};
}

static inline uint64_t axis_start(const axis *a, uint64_t run) {
    return (a->starts != NULL ? a->starts[run] : a->first + run * a->step) * a->scale;
}

static inline uint64_t axis_position(const axis *a, uint64_t run) {
    return (a->positions != NULL ? a->positions[run] : run * a->length) * a->scale;
}

static inline uint64_t axis_end(const axis *a, uint64_t run) {
    return axis_start(a, run) + (axis_position(a, run + 1) - axis_position(a, run));
}

static inline uint64_t axis_size(const axis *a) {
    return axis_position(a, a->count);
}

/* The first run that ends after `index`; `count` if there is none. */
static inline uint64_t axis_run_from(const axis *a, uint64_t index) {
    uint64_t unscaled = a->scale == 1 ? index : index / a->scale;
    uint64_t begun = 0;
    if (a->starts != NULL) {
        begun = count_up_to(a->starts, a->count, unscaled);
    } else if (unscaled >= a->first) {
        begun = smaller(a->count, (unscaled - a->first) / a->step + 1);
    }
    return begun > 0 && axis_end(a, begun - 1) > index ? begun - 1 : begun;
}

/* The same, given the answer for an earlier index. A short step needs no search. */
static inline uint64_t axis_run_onward(const axis *a, uint64_t earlier_run, uint64_t index) {
    for (uint64_t run = earlier_run; run < earlier_run + 2; run++) {
        if (run == a->count || axis_end(a, run) > index) {
            return run;
        }
    }
    return axis_run_from(a, index);
}

/* Selected indices before `index`, given axis_run_from(index). */
static inline uint64_t axis_count_before(const axis *a, uint64_t run, uint64_t index) {
    uint64_t start = run < a->count ? axis_start(a, run) : index;
    return axis_position(a, run) + (index > start ? index - start : 0);
}

/* The selected index at a position below axis_size. */
static inline uint64_t axis_index_at(const axis *a, uint64_t position) {
    uint64_t unscaled = position / a->scale;
    uint64_t run = a->positions != NULL ? count_up_to(a->positions, a->count, unscaled) - 1
                                        : unscaled / a->length;
    return axis_start(a, run) + position - axis_position(a, run);
}

#endif
