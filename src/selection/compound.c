/* The selections that are not products: lists of points, and unions. */
#include "selection/selection.h"

#include <inttypes.h>

static h5reader_status copy_points(const uint64_t *coordinates, size_t count, size_t axis_count,
                                   point_list **copy) {
    if (axis_count == 0 || axis_count > H5READER_MAX_AXES) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a point has 1 to %d coordinates, not %zu",
                    H5READER_MAX_AXES, axis_count);
    }
    if (coordinates == NULL && count > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the array of %zu points is NULL", count);
    }
    uint64_t bytes = saturating_product(count, axis_count * sizeof *coordinates);
    point_list *points = *copy = allocate(1, saturating_sum(sizeof *points, bytes));
    TRY(allocated(points));
    *points = (point_list){.count = count, .axis_count = axis_count};
    for (size_t i = 0; i < count * axis_count; i += axis_count) {
        for (size_t k = 0; k < axis_count; k++) {
            if (coordinates[i + k] > INT64_MAX) {
                return FAIL(H5READER_ERROR_BOUNDS,
                            "index %" PRIu64 " (a negative one?) is out of bounds in any dataset",
                            coordinates[i + k]);
            }
            points->coordinates[i + k] = coordinates[i + k];
            points->ends[k] = larger(points->ends[k], coordinates[i + k] + 1);
        }
    }
    return H5READER_OK;
}

h5reader_selection *h5reader_select_points(const uint64_t *coordinates, size_t count,
                                           size_t axis_count) {
    if (axis_count == 1) {
        return h5reader_select_indices(coordinates, count);
    }
    h5reader_selection *s = selection_create(0);
    if (s != NULL && copy_points(coordinates, count, axis_count, &s->points) != H5READER_OK) {
        h5reader_selection_free(s);
        return NULL;
    }
    return s;
}

/* A part that is itself a union gives its own parts. */
static h5reader_status take_parts(h5reader_selection *s, h5reader_selection *const *parts,
                                  size_t count) {
    if (parts == NULL && count > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the array of %zu parts is NULL", count);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (parts[i] == NULL) {
            return h5reader_fail_null("a part of the union");
        }
        if (parts[i]->elements != NULL) {
            return FAIL(H5READER_ERROR_ARGUMENT,
                        "a part of a union cannot be placed; place the whole union");
        }
        total += parts[i]->parts != NULL ? parts[i]->part_count : 1;
        if (total > MOST_PARTS) {
            return FAIL(H5READER_ERROR_LIMIT, "a union has at most 2^30 parts");
        }
    }
    s->parts = allocate(total, sizeof(h5reader_selection *));
    TRY(allocated((void *)s->parts));
    for (size_t i = 0; i < count; i++) {
        bool is_union = parts[i]->parts != NULL;
        for (size_t j = 0; j < (is_union ? parts[i]->part_count : 1); j++) {
            s->parts[s->part_count++] = selection_retain(is_union ? parts[i]->parts[j] : parts[i]);
        }
    }
    return H5READER_OK;
}

h5reader_selection *h5reader_select_union(h5reader_selection *const *parts, size_t count) {
    h5reader_selection *s = selection_create(0);
    if (s != NULL && take_parts(s, parts, count) != H5READER_OK) {
        h5reader_selection_free(s);
        return NULL;
    }
    return s;
}
