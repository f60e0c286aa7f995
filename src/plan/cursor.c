#include "plan/cursor.h"

enum { STRIDE = 32 };

/* Whether none of the next STRIDE steps passes `farthest`. It has no branch, so it is vectorised.
 * Indices and `farthest` lie below 2^63. */
static bool are_all_close(const uint64_t *starts, uint64_t farthest) {
    uint64_t signs = 0;
    for (size_t i = 0; i < STRIDE; i++) {
        signs |= farthest - (starts[i + 1] - starts[i]);
    }
    return signs <= INT64_MAX;
}

/* The last run reached from `run` over gaps small enough; it may stop early past index `limit`. */
static uint64_t last_joined_run(const cursor *c, uint64_t run, uint64_t limit) {
    const axis *a = c->walked;
    uint64_t widest = (c->gap - c->lead - c->tail) / c->scale;
    if (a->starts == NULL) {
        return (a->step - a->length) * a->scale <= widest ? a->count - 1 : run;
    }
    if (a->positions == NULL && a->scale == 1) {
        const uint64_t *starts = a->starts;
        uint64_t farthest = smaller(saturating_sum(widest, a->length), INT64_MAX);
        for (uint64_t joined = 1;
             run + 1 < a->count && starts[run + 1] - starts[run] <= farthest && starts[run] < limit;
             joined++) {
            bool leaps = joined >= STRIDE && run + STRIDE < a->count &&
                         are_all_close(starts + run, farthest);
            joined = joined >= STRIDE && !leaps ? 0 : joined;
            run += leaps ? STRIDE : 1;
        }
        return run;
    }
    for (; run + 1 < a->count; run++) {
        uint64_t end = axis_end(a, run);
        if (end >= limit || axis_start(a, run + 1) - end > widest) {
            break;
        }
    }
    return run;
}

static void open_span(cursor *c, uint64_t begin) {
    if (begin >= c->limit) {
        c->span = (h5reader_range){NO_INDEX, NO_INDEX};
        return;
    }
    c->run = last_joined_run(c, c->run, divide_up(c->limit - c->row, c->scale));
    uint64_t end = c->row + axis_end(c->walked, c->run) * c->scale - c->tail;
    c->span = (h5reader_range){begin, smaller(end, c->limit)};
}

static void seek(cursor *c, uint64_t index) {
    uint64_t begin = region_next(c->whole, index);
    if (begin != NO_INDEX) {
        c->row = begin - begin % (c->walked->extent * c->scale);
        c->run = axis_run_from(c->walked, (begin - c->row) / c->scale);
    }
    open_span(c, begin);
}

/* Moves out one axis, if all of this one's gaps can be bridged, the one between rows included. */
static bool absorb_axis(cursor *c) {
    const axis *a = c->walked;
    uint64_t lead = axis_start(a, 0) * c->scale + c->lead;
    uint64_t tail = (a->extent - axis_end(a, a->count - 1)) * c->scale + c->tail;
    if (a == c->whole->axes || lead + tail > c->gap ||
        last_joined_run(c, 0, NO_INDEX) != a->count - 1) {
        return false;
    }
    c->lead = lead;
    c->tail = tail;
    c->scale *= a->extent;
    c->walked--;
    return true;
}

void cursor_start(cursor *c, const region *r, h5reader_range window, uint64_t gap) {
    *c = (cursor){.whole = r,
                  .gap = gap,
                  .limit = window.end,
                  .walked = &r->axes[r->axis_count - 1],
                  .scale = 1};
    while (absorb_axis(c)) {
    }
    seek(c, window.begin);
}

void cursor_advance(cursor *c) {
    if (c->run + 1 < c->walked->count) {
        c->run++;
        open_span(c, c->row + axis_start(c->walked, c->run) * c->scale + c->lead);
    } else {
        seek(c, c->row + c->walked->extent * c->scale);
    }
}
