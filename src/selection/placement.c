#include "selection/placement.h"

#include <inttypes.h>

static uint64_t reach_of(placed_axis a) {
    return saturating_product(a.length - 1, distance_of(a.stride));
}

/* Longer rows mean fewer, longer copies. */
static void append_axis(placement *p, placed_axis a) {
    placed_axis *last = p->axis_count > 0 ? &p->axes[p->axis_count - 1] : NULL;
    int64_t row = 0;
    if (last != NULL && !__builtin_mul_overflow(a.length, a.stride, &row) && row == last->stride) {
        *last = (placed_axis){last->length * a.length, a.stride};
    } else {
        p->axes[p->axis_count++] = a;
    }
}

/* Each axis must step over all those with shorter strides, as in any slice of an array. Values
 * that overlapped would depend on which thread came last, and strings would leak. */
static h5reader_status measure(placement *p) {
    uint64_t reach = 0;
    for (size_t k = 0; k < p->axis_count; k++) {
        uint64_t distance = distance_of(p->axes[k].stride);
        uint64_t inside = 0;
        for (size_t j = 0; j < p->axis_count; j++) {
            bool is_inside = j != k && distance_of(p->axes[j].stride) <= distance;
            inside = saturating_sum(inside, is_inside ? reach_of(p->axes[j]) : 0);
        }
        if (p->axes[k].length > 1 && distance <= inside) {
            return FAIL(H5READER_ERROR_ARGUMENT,
                        "with a stride of %" PRId64 " bytes, the values overlap or interleave",
                        p->axes[k].stride);
        }
        p->room = p->axes[k].length > 1 ? smaller(p->room, distance - inside) : p->room;
        p->highest += p->axes[k].stride > 0 ? reach_of(p->axes[k]) : 0;
        reach = saturating_sum(reach, reach_of(p->axes[k]));
    }
    return reach <= PTRDIFF_MAX ? H5READER_OK
                                : FAIL(H5READER_ERROR_LIMIT, "the placement's size overflows");
}

static h5reader_status lay_out(placement *p, const uint64_t *shape, const int64_t *strides,
                               size_t axis_count) {
    for (size_t k = 0; k < axis_count; k++) {
        p->size = saturating_product(p->size, shape[k]);
    }
    if (p->size == UINT64_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "the placement's size overflows");
    }
    for (size_t k = 0; p->size > 0 && k < axis_count; k++) {
        /* A padded placement keeps its last axis, whose stride is always one cell. */
        if (shape[k] > 1 || (p->is_padded && k + 1 == axis_count)) {
            append_axis(p, (placed_axis){shape[k], strides[k]});
        }
    }
    return measure(p);
}

/* A selection that stands for `elements`, and owns `part`, which is NULL after a failure. */
static h5reader_selection *wrap(const h5reader_selection *elements, void *part) {
    h5reader_selection *s = part != NULL ? selection_create(0) : NULL;
    if (s == NULL) {
        free(part);
        return NULL;
    }
    s->elements = selection_retain(elements);
    return s;
}

static h5reader_selection *with_placement(const h5reader_selection *selection, placement *p) {
    h5reader_selection *s = wrap(without_placement(selection), p);
    if (s != NULL) {
        s->placement = p;
    }
    return s;
}

static h5reader_selection *place(const h5reader_selection *selection, const placement *start,
                                 const uint64_t *shape, const int64_t *strides, size_t axis_count) {
    if (selection == NULL) {
        h5reader_fail_null("the selection");
        return NULL;
    }
    placement *p = allocate(1, sizeof *p + axis_count * sizeof *p->axes);
    if (p != NULL) {
        *p = *start;
        p->size = 1;
        p->room = UINT64_MAX;
    }
    if (p == NULL || lay_out(p, shape, strides, axis_count) != H5READER_OK) {
        free(p);
        return NULL;
    }
    return with_placement(selection, p);
}

h5reader_selection *h5reader_select_placed(const h5reader_selection *selection,
                                           const uint64_t *shape, const int64_t *strides,
                                           size_t axis_count) {
    if (axis_count > H5READER_MAX_AXES) {
        h5reader_fail(H5READER_ERROR_LIMIT, "a placement has at most %d axes", H5READER_MAX_AXES);
        return NULL;
    }
    if (axis_count > 0 && (shape == NULL || strides == NULL)) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "a placement's shape or strides are NULL");
        return NULL;
    }
    return place(selection, &(placement){0}, shape, strides, axis_count);
}

h5reader_selection *selection_padded(const h5reader_selection *selection, const uint64_t *sizes,
                                     const uint64_t *before, const uint64_t *padded_sizes,
                                     size_t axis_count) {
    int64_t strides[H5READER_MAX_AXES];
    placement start = {.is_padded = true};
    uint64_t cells = 1;
    for (size_t k = axis_count; k-- > 0;) {
        strides[k] = (int64_t)cells;
        start.origin += before[k] * cells;
        cells = saturating_product(cells, padded_sizes[k]);
        if (cells > PTRDIFF_MAX) {
            h5reader_fail(H5READER_ERROR_LIMIT, "the padded array's size overflows");
            return NULL;
        }
    }
    return place(selection, &start, sizes, strides, axis_count);
}

h5reader_selection *selection_scattered(const h5reader_selection *selection,
                                        const h5reader_range *runs, size_t count) {
    placement *p = allocate(1, sizeof *p + (2 * count + 1) * sizeof(uint64_t));
    if (p == NULL) {
        return NULL;
    }
    uint64_t *words = (uint64_t *)(p + 1);
    *p = (placement){.run_places = words, .run_starts = words + count + 1};
    for (size_t i = 0; i < count; i++) {
        if (runs[i].begin < runs[i].end) {
            p->run_places[p->run_count] = p->size;
            p->run_starts[p->run_count++] = runs[i].begin;
            p->size += runs[i].end - runs[i].begin;
            p->highest = larger(p->highest, runs[i].end - 1);
        }
    }
    p->run_places[p->run_count] = p->size;
    return with_placement(selection, p);
}

h5reader_selection *selection_converted(const h5reader_selection *selection, converter conversion) {
    converter *copy = allocate(1, sizeof *copy);
    h5reader_selection *s = wrap(selection, copy);
    if (s != NULL) {
        *copy = conversion;
        s->converter = copy;
    }
    return s;
}
