#include "selection/selection.h"

#include <inttypes.h>

h5reader_selection *selection_create(size_t axis_count) {
    h5reader_selection *s = allocate(1, sizeof *s + axis_count * sizeof(selected_axis *));
    if (s != NULL) {
        *s = (h5reader_selection){.references = 1};
    }
    return s;
}

static h5reader_selection *one_axis(void) {
    h5reader_selection *s = selection_create(1);
    selected_axis *a = s != NULL ? allocate(1, sizeof *a) : NULL;
    if (a == NULL) {
        free(s);
        return NULL;
    }
    *a = (selected_axis){.references = 1};
    s->axes[s->axis_count++] = a;
    return s;
}

void h5reader_selection_free(h5reader_selection *selection) {
    if (selection == NULL || atomic_fetch_sub(&selection->references, 1) > 1) {
        return;
    }
    for (size_t i = 0; i < selection->part_count; i++) {
        h5reader_selection_free(selection->parts[i]);
    }
    free((void *)selection->parts);
    free(selection->points);
    free(selection->placement);
    free(selection->converter);
    h5reader_selection_free(selection->elements);
    for (size_t k = 0; k < selection->axis_count; k++) {
        if (atomic_fetch_sub(&selection->axes[k]->references, 1) == 1) {
            selected_axis_clear(selection->axes[k]);
            free(selection->axes[k]);
        }
    }
    free(selection);
}

static h5reader_selection *kept_if(h5reader_selection *s, h5reader_status status) {
    if (status != H5READER_OK) {
        h5reader_selection_free(s);
        return NULL;
    }
    return s;
}

static bool is_array(const void *items, size_t count, const char *what) {
    if (items == NULL && count > 0) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "the array of %zu %s is NULL", count, what);
        return false;
    }
    return true;
}

h5reader_selection *h5reader_select_all(void) {
    h5reader_selection *s = one_axis();
    if (s != NULL) {
        s->axes[0]->whole = true;
    }
    return s;
}

h5reader_selection *h5reader_select_ranges(const h5reader_range *ranges, size_t count) {
    h5reader_selection *s = is_array(ranges, count, "ranges") ? one_axis() : NULL;
    return s == NULL ? NULL : kept_if(s, canonical_from_ranges(s->axes[0], ranges, count));
}

h5reader_selection *h5reader_select_indices(const uint64_t *indices, size_t count) {
    h5reader_selection *s = is_array(indices, count, "indices") ? one_axis() : NULL;
    return s == NULL ? NULL : kept_if(s, canonical_from_indices(s->axes[0], indices, count));
}

h5reader_selection *h5reader_select_strided(uint64_t begin, uint64_t end, uint64_t step) {
    if (step == 0) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "a strided selection's step is 0");
        return NULL;
    }
    end = larger(begin, end);
    uint64_t count = divide_up(end - begin, step);
    if (count == UINT64_MAX) {
        h5reader_fail(H5READER_ERROR_LIMIT, "the selection's size overflows");
        return NULL;
    }
    h5reader_selection *s = one_axis();
    if (s != NULL) {
        s->axes[0]->size = count;
        s->axes[0]->runs =
            step == 1 || count <= 1
                ? axis_of_range(begin, begin + count)
                : (axis){.count = count, .first = begin, .step = step, .length = 1, .scale = 1};
    }
    return s;
}

/* The product of the sizes of the axes that are not "all"; UINT64_MAX on overflow. */
static uint64_t named_size(const h5reader_selection *s) {
    uint64_t size = 1;
    for (size_t k = 0; k < s->axis_count; k++) {
        size = saturating_product(size, s->axes[k]->whole ? 1 : s->axes[k]->size);
    }
    return size;
}

static h5reader_status count_axes(h5reader_selection *const *factors, size_t count, size_t *total) {
    if (factors == NULL || count == 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a product needs at least one axis");
    }
    for (size_t i = 0; i < count; i++) {
        if (factors[i] == NULL) {
            return h5reader_fail_null("an axis of the product");
        }
        if (!is_product(factors[i])) {
            return FAIL(
                H5READER_ERROR_ARGUMENT,
                "points and unions cannot be axes of a product, nor can a placed selection");
        }
        *total += factors[i]->axis_count;
        if (*total > H5READER_MAX_AXES) {
            return FAIL(H5READER_ERROR_LIMIT, "a product has at most %d axes", H5READER_MAX_AXES);
        }
    }
    return H5READER_OK;
}

h5reader_selection *h5reader_select_product(h5reader_selection *const *axes, size_t count) {
    size_t total = 0;
    h5reader_selection *s =
        count_axes(axes, count, &total) == H5READER_OK ? selection_create(total) : NULL;
    if (s == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < axes[i]->axis_count; k++) {
            atomic_fetch_add(&axes[i]->axes[k]->references, 1);
            s->axes[s->axis_count++] = axes[i]->axes[k];
        }
    }
    return kept_if(s, named_size(s) < UINT64_MAX
                          ? H5READER_OK
                          : FAIL(H5READER_ERROR_LIMIT, "the product's size overflows"));
}

uint64_t h5reader_selection_size(const h5reader_selection *selection) {
    if (selection == NULL) {
        return 0;
    }
    selection = without_placement(selection);
    if (!is_product(selection)) {
        uint64_t total = selection->points != NULL ? selection->points->count : 0;
        for (size_t i = 0; i < selection->part_count; i++) {
            total = saturating_sum(total, h5reader_selection_size(selection->parts[i]));
        }
        return total;
    }
    uint64_t size = named_size(selection);
    for (size_t k = 0; size > 0 && k < selection->axis_count; k++) {
        if (selection->axes[k]->whole) {
            return H5READER_SIZE_UNKNOWN;
        }
    }
    return size;
}

static h5reader_status check_end(size_t k, uint64_t end, uint64_t extent) {
    if (end > extent) {
        return FAIL(H5READER_ERROR_BOUNDS,
                    "index %" PRIu64 " is out of bounds: axis %zu has %" PRIu64
                    " elements, and the selection ends at %" PRIu64,
                    end - 1, k, extent, end);
    }
    return H5READER_OK;
}

/* For a product or points. The size saturates. */
static h5reader_status check_axes(const h5reader_selection *s, size_t axis_count,
                                  const uint64_t *shape, uint64_t *size) {
    const point_list *points = s->points;
    size_t own_axes = points != NULL ? points->axis_count : s->axis_count;
    if (own_axes > axis_count) {
        return FAIL(H5READER_ERROR_BOUNDS, "the selection has %zu axes, but the dataset has %zu",
                    own_axes, axis_count);
    }
    *size = points != NULL ? points->count : 1;
    for (size_t k = 0; k < axis_count; k++) {
        const selected_axis *a = selection_axis(s, k);
        if (points != NULL && k < own_axes) {
            TRY(check_end(k, points->ends[k], shape[k]));
            continue;
        }
        TRY(check_end(k, a != NULL && a->size > 0 ? axis_end(&a->runs, a->runs.count - 1) : 0,
                      shape[k]));
        *size = saturating_product(*size, a != NULL ? a->size : shape[k]);
    }
    return H5READER_OK;
}

h5reader_status selection_check(const h5reader_selection *s, size_t axis_count,
                                const uint64_t *shape, uint64_t *elements) {
    s = without_placement(s);
    uint64_t size = s->is_flat ? s->axes[0]->size : 0;
    if (s->parts == NULL && !s->is_flat) {
        TRY(check_axes(s, axis_count, shape, &size));
    }
    for (size_t i = 0; s->parts != NULL && i < s->part_count; i++) {
        uint64_t part_size = 0;
        TRY(check_axes(s->parts[i], axis_count, shape, &part_size));
        size = saturating_sum(size, part_size);
    }
    *elements = size;
    return size < UINT64_MAX ? H5READER_OK
                             : FAIL(H5READER_ERROR_LIMIT, "the selection's size overflows");
}

axis selection_bind(const h5reader_selection *s, size_t k, uint64_t extent) {
    const selected_axis *own = selection_axis(s, k);
    axis bound = own != NULL ? own->runs : axis_of_range(0, extent);
    bound.extent = extent;
    return bound;
}

static void list_indices(const axis *runs, const caller_order *order, uint64_t *out) {
    uint64_t position = 0;
    uint64_t place = 0;
    uint64_t in_step = 0;
    for (uint64_t run = 0; run < runs->count; run++) {
        uint64_t end = axis_end(runs, run);
        for (uint64_t index = axis_start(runs, run); index < end; index++, position++, in_step--) {
            if (in_step == 0) {
                place = caller_place(order, position, &in_step);
            }
            out[place++] = index;
        }
    }
    const repeat *repeats = order->repeats.data;
    for (size_t i = 0; i < order->repeats.size / sizeof *repeats; i++) {
        memcpy(out + repeats[i].to, out + repeats[i].from, repeats[i].length * sizeof *out);
    }
}

h5reader_status h5reader_selection_indices(const h5reader_selection *selection, uint64_t extent,
                                           uint64_t *out, size_t out_bytes) {
    if (selection == NULL) {
        return h5reader_fail_null("the selection");
    }
    if (!is_product(selection)) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "points and unions are not a selection of one axis, nor is a placed selection");
    }
    if (selection->axis_count != 1) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the selection has %zu axes, where one is needed",
                    selection->axis_count);
    }
    uint64_t size = 0;
    TRY(selection_check(selection, 1, &extent, &size));
    if (size == 0) {
        return H5READER_OK;
    }
    if (out == NULL || size > out_bytes / sizeof *out) {
        return FAIL(H5READER_ERROR_BUFFER,
                    "the buffer of %zu bytes is too small for %" PRIu64 " indices",
                    out == NULL ? 0 : out_bytes, size);
    }
    axis runs = selection_bind(selection, 0, extent);
    list_indices(&runs, &selection->axes[0]->order, out);
    return H5READER_OK;
}
