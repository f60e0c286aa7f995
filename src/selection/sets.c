/* Selections of one axis as sets. Each operation walks the sorted runs of its operands, and jumps
 * over those that cannot change the result. */
#include "base/ranges.h"
#include "selection/selection.h"

/* No selection holds this index. */
#define PAST_ALL UINT64_MAX

typedef struct {
    const axis *runs;
    uint64_t run;
} run_cursor;

/* NULL after a failure. */
static const axis *runs_of(const h5reader_selection *selection) {
    if (selection == NULL) {
        h5reader_fail_null("the selection");
        return NULL;
    }
    if (selection->axis_count != 1) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "a set needs a selection of exactly one axis");
        return NULL;
    }
    const selected_axis *own = selection_axis(selection, 0);
    if (own == NULL) {
        h5reader_fail(H5READER_ERROR_ARGUMENT,
                      "a selection of \"all\" is no set, since it has no end; select a range");
        return NULL;
    }
    return &own->runs;
}

/* The first run that ends after `index`, less what lies before it. `index` never goes back. */
static h5reader_range run_from(run_cursor *cursor, uint64_t index) {
    const axis *runs = cursor->runs;
    if (cursor->run < runs->count && axis_end(runs, cursor->run) <= index) {
        cursor->run++;
    }
    if (cursor->run < runs->count && axis_end(runs, cursor->run) <= index) {
        cursor->run = axis_run_from(runs, index);
    }
    if (cursor->run == runs->count) {
        return (h5reader_range){PAST_ALL, PAST_ALL};
    }
    return (h5reader_range){larger(axis_start(runs, cursor->run), index),
                            axis_end(runs, cursor->run)};
}

/* Takes the next run of each operand. Gives the next range of the result or, if those runs give
 * none, an empty range at the index from which to look on. */
typedef h5reader_range set_operation(h5reader_range a, h5reader_range b);

static h5reader_range in_either(h5reader_range a, h5reader_range b) {
    return a.begin < b.begin || (a.begin == b.begin && a.end > b.end) ? a : b;
}

static h5reader_range in_both(h5reader_range a, h5reader_range b) {
    const uint64_t begin = larger(a.begin, b.begin);
    return (h5reader_range){begin, larger(begin, smaller(a.end, b.end))};
}

static h5reader_range in_first_only(h5reader_range a, h5reader_range b) {
    if (a.begin < b.begin) {
        return (h5reader_range){a.begin, smaller(a.end, b.begin)};
    }
    const uint64_t next = larger(a.begin, b.end);
    return (h5reader_range){next, next};
}

static h5reader_selection *combine(const h5reader_selection *a, const h5reader_selection *b,
                                   set_operation *operation) {
    run_cursor first = {runs_of(a), 0};
    run_cursor second = {first.runs != NULL ? runs_of(b) : NULL, 0};
    if (second.runs == NULL) {
        return NULL;
    }
    buffer result = {0};
    h5reader_status status = H5READER_OK;
    for (h5reader_range next = {0, 0}; status == H5READER_OK && next.end != PAST_ALL;) {
        next = operation(run_from(&first, next.end), run_from(&second, next.end));
        status = append_range(&result, next.begin, next.end);
    }
    return finish_ranges(&result, status);
}

h5reader_selection *h5reader_set_union(const h5reader_selection *a, const h5reader_selection *b) {
    return combine(a, b, in_either);
}

h5reader_selection *h5reader_set_intersection(const h5reader_selection *a,
                                              const h5reader_selection *b) {
    return combine(a, b, in_both);
}

h5reader_selection *h5reader_set_difference(const h5reader_selection *a,
                                            const h5reader_selection *b) {
    return combine(a, b, in_first_only);
}

/* Runs that a formula gives, such as a stride's. They do not touch, and may be too many to walk. */
static bool is_regular(const axis *runs) {
    return runs->starts == NULL && runs->count > 1 && runs->step > runs->length;
}

static bool hold_the_same(run_cursor *a, run_cursor *b) {
    if (is_regular(a->runs) && is_regular(b->runs)) {
        return a->runs->count == b->runs->count && a->runs->first == b->runs->first &&
               a->runs->step == b->runs->step && a->runs->length == b->runs->length;
    }
    for (uint64_t index = 0; index != PAST_ALL;) {
        const h5reader_range first = run_from(a, index);
        const h5reader_range second = run_from(b, index);
        if (first.begin != second.begin) {
            return false;
        }
        index = smaller(first.end, second.end);
    }
    return true;
}

h5reader_status h5reader_sets_equal(const h5reader_selection *a, const h5reader_selection *b,
                                    bool *equal) {
    run_cursor first = {runs_of(a), 0};
    run_cursor second = {first.runs != NULL ? runs_of(b) : NULL, 0};
    if (second.runs == NULL) {
        return h5reader_last_status();
    }
    if (equal == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`equal` is NULL");
    }
    *equal = hold_the_same(&first, &second);
    return H5READER_OK;
}

/* Runs made from a list of indices may touch, and then belong to one range. */
static bool starts_range(const axis *runs, uint64_t run) {
    return run == 0 || axis_start(runs, run) != axis_end(runs, run - 1);
}

static size_t count_ranges(const axis *runs) {
    if (is_regular(runs)) {
        return runs->count;
    }
    size_t count = 0;
    for (uint64_t run = 0; run < runs->count; run++) {
        count += starts_range(runs, run);
    }
    return count;
}

h5reader_status h5reader_selection_ranges(const h5reader_selection *selection, h5reader_range *out,
                                          size_t out_bytes, size_t *count) {
    const axis *runs = runs_of(selection);
    if (runs == NULL) {
        return h5reader_last_status();
    }
    if (count == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`count` is NULL");
    }
    *count = count_ranges(runs);
    if (out != NULL && *count > out_bytes / sizeof *out) {
        return FAIL(H5READER_ERROR_BUFFER, "the buffer of %zu bytes is too small for %zu ranges",
                    out_bytes, *count);
    }
    for (uint64_t run = 0, filled = 0; out != NULL && run < runs->count; run++) {
        if (starts_range(runs, run)) {
            out[filled++].begin = axis_start(runs, run);
        }
        out[filled - 1].end = axis_end(runs, run);
    }
    return H5READER_OK;
}
