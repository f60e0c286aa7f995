#include "slice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    const char *next;
    const h5reader_dataset_info *dataset;
    uint64_t *storage;
} parser;

static bool accept(parser *p, const char *symbol) {
    p->next += strspn(p->next, " \t");
    bool found = strncmp(p->next, symbol, strlen(symbol)) == 0;
    p->next += found ? strlen(symbol) : 0;
    return found;
}

/* A number too large for 64 bits saturates, and is then clipped or out of bounds like any other. */
static bool accept_number(parser *p, int64_t *number) {
    char *end = NULL;
    long long value = strtoll(p->next, &end, 10);
    if (end == p->next) {
        return false;
    }
    p->next = end;
    *number = value < -INT64_MAX ? -INT64_MAX : value;
    return true;
}

static h5reader_status fail_syntax(const parser *p, const char *expected) {
    return h5reader_fail(H5READER_ERROR_ARGUMENT,
                         "slice '%.200s': expected %s at character %td; slices look like "
                         "'10:20', '::2, 5' or '[7,2,2]'",
                         p->text, expected, p->next - p->text + 1);
}

static h5reader_status resolve_index(const parser *p, size_t axis, int64_t number,
                                     uint64_t *index) {
    uint64_t extent = p->dataset->shape[axis];
    *index = number < 0 ? extent + (uint64_t)number : (uint64_t)number;
    if (*index >= extent) {
        return h5reader_fail(H5READER_ERROR_BOUNDS,
                             "%s: index %" PRId64 " is outside axis %zu, of length %" PRIu64,
                             p->dataset->name, number, axis, extent);
    }
    return H5READER_OK;
}

static h5reader_status parse_list(parser *p, size_t axis, region_axis *out) {
    *out = (region_axis){.ids = p->storage, .step = 1};
    int64_t number = 0;
    while (accept_number(p, &number)) {
        h5reader_status status = resolve_index(p, axis, number, p->storage++);
        if (status) {
            return status;
        }
        out->count++;
        if (!accept(p, ",")) {
            break;
        }
    }
    return accept(p, "]") ? H5READER_OK : fail_syntax(p, "',' or ']' in a list of indices");
}

/* A slice's end, clipped to [0, extent]. Going down, it counts from one place higher, so that
 * "before the first" is 0. */
static uint64_t clip_end(int64_t number, uint64_t extent, bool descending) {
    if (number >= 0) {
        uint64_t end = (uint64_t)number + descending;
        return end < extent ? end : extent;
    }
    uint64_t back = (uint64_t)-number - descending;
    return back < extent ? extent - back : 0;
}

static h5reader_status parse_item(parser *p, size_t axis, region_axis *out) {
    if (accept(p, "[")) {
        return parse_list(p, axis, out);
    }
    int64_t start = 0;
    int64_t stop = 0;
    int64_t step = 1;
    bool has_start = accept_number(p, &start);
    if (!accept(p, ":")) {
        *out = (region_axis){.step = 1, .count = 1, .dropped = true};
        return has_start ? resolve_index(p, axis, start, &out->start)
                         : fail_syntax(p, "an index, a slice or a list");
    }
    bool has_stop = accept_number(p, &stop);
    if (accept(p, ":") && accept_number(p, &step) && step == 0) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "slice '%.200s': a step is 0", p->text);
    }
    uint64_t extent = p->dataset->shape[axis];
    bool down = step < 0;
    uint64_t low = (down ? has_stop : has_start) ? clip_end(down ? stop : start, extent, down) : 0;
    uint64_t high =
        (down ? has_start : has_stop) ? clip_end(down ? start : stop, extent, down) : extent;
    *out = (region_axis){.start = down ? high - 1 : low,
                         .step = step,
                         .count = high > low ? (high - low - 1) / (uint64_t)imaxabs(step) + 1 : 0};
    return H5READER_OK;
}

static size_t count_items_after(const char *text) {
    size_t items = 0;
    bool in_list = false;
    for (; *text; text++) {
        in_list = *text == '[' || (in_list && *text != ']');
        if (*text == ',' && !in_list) {
            char first = text[1 + strspn(text + 1, " \t")];
            items += first && first != ']';
        }
    }
    return items;
}

/* "[0:10, 2]" is a slice in NumPy's own brackets, where "[0, 2]" is a list. */
static bool accept_outer_bracket(parser *p) {
    const char *start = p->next;
    if (accept(p, "[") && strcspn(p->next, ":.[") < strcspn(p->next, "]")) {
        return true;
    }
    p->next = start;
    return false;
}

static bool at_end(parser *p, const char *ending) {
    const char *start = p->next;
    bool found = accept(p, ending) && p->next[strspn(p->next, " \t")] == 0;
    p->next = start;
    return found;
}

h5reader_status parse_slice(const char *text, const h5reader_dataset_info *dataset,
                            size_t skipped_axis, uint64_t *storage, region *selected) {
    size_t open_axes[H5READER_MAX_AXES];
    size_t open_count = 0;
    selected->axis_count = dataset->axis_count;
    for (size_t axis = 0; axis < dataset->axis_count; axis++) {
        if (axis != skipped_axis) {
            selected->axes[axis] = (region_axis){.step = 1, .count = dataset->shape[axis]};
            open_axes[open_count++] = axis;
        }
    }
    parser p = {.text = text, .next = text, .dataset = dataset};
    p.storage = storage;
    const char *ending = accept_outer_bracket(&p) ? "]" : "";
    h5reader_status status = H5READER_OK;
    bool seen_ellipsis = false;
    for (size_t used = 0; !status && !at_end(&p, ending);) {
        if (!seen_ellipsis && accept(&p, "...")) {
            size_t after = count_items_after(p.next);
            used = used + after < open_count ? open_count - after : used;
            seen_ellipsis = true;
        } else if (used == open_count) {
            return h5reader_fail(H5READER_ERROR_BOUNDS,
                                 "slice '%.200s' has more axes than the %zu %s %s; a list of "
                                 "indices goes in brackets, as '[7,2,2]'",
                                 text, open_count,
                                 skipped_axis == SIZE_MAX ? "of" : "that --ids leaves of",
                                 dataset->name);
        } else {
            size_t axis = open_axes[used++];
            status = parse_item(&p, axis, &selected->axes[axis]);
        }
        if (!status && !accept(&p, ",") && !at_end(&p, ending)) {
            status = fail_syntax(&p, *ending ? "',' or ']'" : "','");
        }
    }
    return status;
}
