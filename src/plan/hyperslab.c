#include "plan/hyperslab.h"

#include "selection/sort.h"

/* A selection that is no product of axes is listed row by row, at 16 bytes each. */
#define MOST_LISTED_ROWS ((uint64_t)1 << 24)

static h5reader_status allocate_axes(hyperslab *h, size_t axis_count) {
    h->axis_count = axis_count;
    h->bounds = allocate_zeroed(axis_count, sizeof *h->bounds);
    h->indices.axes = allocate_zeroed(axis_count, sizeof(axis));
    TRY(allocated(h->bounds));
    TRY(allocated(h->indices.axes));
    h->indices.axis_count = axis_count;
    return H5READER_OK;
}

static void measure_product(hyperslab *h) {
    h->size = 1;
    for (size_t k = 0; k < h->axis_count; k++) {
        const axis *a = &h->indices.axes[k];
        h->size = saturating_product(h->size, axis_size(a));
        if (a->count > 0) {
            h->bounds[k] = (h5reader_range){axis_start(a, 0), axis_end(a, a->count - 1)};
        }
    }
}

h5reader_status hyperslab_from_strides(hyperslab *h, size_t axis_count, const stride *strides,
                                       const uint64_t *sizes) {
    TRY(allocate_axes(h, axis_count));
    for (size_t k = 0; k < axis_count; k++) {
        stride s = strides[k];
        s.count = sizes[k] / larger(s.length, 1);
        stride rest = one_run(s.first + s.count * s.step, sizes[k] - s.count * s.length);
        uint64_t reach = saturating_product(s.count - (s.count > 0), s.step);
        if (saturating_sum(saturating_sum(s.first, reach), sizes[k]) > INT64_MAX ||
            (sizes[k] > s.length && s.step < s.length)) {
            return FAIL(H5READER_ERROR_FORMAT, "the selection of a mapping is damaged");
        }
        axis_builder b = {0};
        axis_builder_add(&b, s);
        axis_builder_add(&b, rest);
        TRY(axis_builder_finish(&b, 0, &h->indices.axes[k]));
    }
    measure_product(h);
    return H5READER_OK;
}

/* Makes an axis of runs that are given as {start, length} in any order, perhaps more than once. It
 * frees them. `*distinct` is how many differ, or 0 if two of those overlap. */
static h5reader_status axis_of_runs(buffer runs, uint64_t extent, axis *built, uint64_t *distinct) {
    keyed *items = runs.data;
    size_t count = runs.size / sizeof *items;
    axis_builder b = {.status = sort_by_key(&items, count)};
    bool overlap = false;
    *distinct = 0;
    for (size_t i = 0; i < count && b.status == H5READER_OK; i++) {
        if (i == 0 || items[i].key != items[i - 1].key || items[i].value != items[i - 1].value) {
            overlap |= i > 0 && items[i].key < items[i - 1].key + items[i - 1].value;
            axis_builder_add(&b, one_run(items[i].key, items[i].value));
            ++*distinct;
        }
    }
    *distinct = overlap ? 0 : *distinct;
    free(items);
    return axis_builder_finish(&b, extent, built);
}

static size_t box_count(const hyperslab *h) {
    return h->boxes.size / sizeof(h5reader_range) / larger(h->axis_count, 1);
}

static const h5reader_range *box_at(const hyperslab *h, size_t index) {
    return (const h5reader_range *)h->boxes.data + index * h->axis_count;
}

/* The boxes are a product if there is one for each combination of their edges. */
h5reader_status hyperslab_from_boxes(hyperslab *h, size_t axis_count, buffer boxes) {
    h->boxes = boxes;
    TRY(allocate_axes(h, axis_count));
    uint64_t combinations = 1;
    for (size_t k = 0; k < axis_count; k++) {
        buffer runs = {0};
        keyed *edges = buffer_extend(&runs, box_count(h) * sizeof *edges);
        TRY(allocated(edges));
        h5reader_range bounds = {UINT64_MAX, 0};
        for (size_t i = 0; i < box_count(h); i++) {
            h5reader_range edge = box_at(h, i)[k];
            edges[i] = (keyed){edge.begin, edge.end - edge.begin};
            bounds =
                (h5reader_range){smaller(bounds.begin, edge.begin), larger(bounds.end, edge.end)};
        }
        uint64_t distinct = 0;
        TRY(axis_of_runs(runs, 0, &h->indices.axes[k], &distinct));
        combinations = saturating_product(combinations, distinct);
        h->bounds[k] = bounds;
    }
    h->indices.is_flat = combinations != box_count(h);
    if (!h->indices.is_flat) {
        buffer_free(&h->boxes);
        measure_product(h);
    }
    return H5READER_OK;
}

static h5reader_status list_rows(const hyperslab *h, size_t index, const uint64_t *shape,
                                 buffer *rows) {
    axis axes[H5READER_MAX_AXES];
    region r = {.axis_count = h->axis_count, .axes = axes};
    for (size_t k = 0; k < h->axis_count; k++) {
        axes[k] = axis_of_range(box_at(h, index)[k].begin, box_at(h, index)[k].end);
        axes[k].extent = shape[k];
    }
    region_fold(&r, NULL);
    uint64_t length = axis_size(&axes[r.axis_count - 1]);
    uint64_t count = region_size(&r) / larger(length, 1);
    if (rows->size / sizeof(keyed) + count > MOST_LISTED_ROWS) {
        return FAIL(H5READER_ERROR_LIMIT,
                    "a mapping that is no product of axes has over 2^24 rows");
    }
    for (uint64_t i = 0; i < count; i++) {
        keyed row = {region_index_at(&r, i * length), length};
        TRY(buffer_append(rows, &row, sizeof row));
    }
    return H5READER_OK;
}

static h5reader_status flatten(hyperslab *h, const uint64_t *shape, uint64_t elements) {
    for (size_t k = 0; k < h->axis_count; k++) {
        axis_free_arrays(&h->indices.axes[k]);
    }
    h->indices.axis_count = 1;
    buffer rows = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < box_count(h) && status == H5READER_OK; i++) {
        status = list_rows(h, i, shape, &rows);
    }
    buffer_free(&h->boxes);
    if (status != H5READER_OK) {
        buffer_free(&rows);
        return status;
    }
    uint64_t distinct = 0;
    TRY(axis_of_runs(rows, elements, h->indices.axes, &distinct));
    h->size = region_size(&h->indices);
    return distinct > 0 ? H5READER_OK
                        : FAIL(H5READER_ERROR_FORMAT, "the selection of a mapping is damaged");
}

h5reader_status hyperslab_bind(hyperslab *h, const uint64_t *shape) {
    uint64_t extents[H5READER_MAX_AXES];
    uint64_t elements = 1;
    for (size_t k = 0; k < h->axis_count; k++) {
        extents[k] = shape != NULL ? shape[k] : h->bounds[k].end;
        h->indices.axes[k].extent = extents[k];
        elements = saturating_product(elements, extents[k]);
        if (h->bounds[k].end > extents[k] || elements > INT64_MAX) {
            return FAIL(H5READER_ERROR_FORMAT, "a mapping reaches outside its dataset");
        }
    }
    return h->indices.is_flat ? flatten(h, extents, elements) : H5READER_OK;
}

void hyperslab_free(hyperslab *h) {
    for (size_t k = 0; k < h->indices.axis_count; k++) {
        axis_free_arrays(&h->indices.axes[k]);
    }
    free(h->indices.axes);
    free(h->bounds);
    buffer_free(&h->boxes);
    *h = (hyperslab){0};
}

bool hyperslab_pair_axes(const hyperslab *a, const hyperslab *b, size_t *partners) {
    if (a->indices.is_flat || b->indices.is_flat) {
        return false;
    }
    size_t j = 0;
    for (size_t k = 0; k < a->axis_count; k++) {
        uint64_t size = axis_size(&a->indices.axes[k]);
        while (j < b->axis_count && axis_size(&b->indices.axes[j]) == 1) {
            j++;
        }
        if (size > 1 && (j == b->axis_count || axis_size(&b->indices.axes[j]) != size)) {
            return false;
        }
        partners[k] = size > 1 ? j++ : SIZE_MAX;
    }
    return true;
}

uint64_t stride_size_below(stride s, uint64_t end) {
    uint64_t reach = end - smaller(s.first, end);
    return reach / s.step * s.length + smaller(reach % s.step, s.length);
}

static uint64_t run_at_position(const axis *a, uint64_t position) {
    uint64_t unscaled = a->scale == 1 ? position : position / a->scale;
    return a->positions != NULL ? count_up_to(a->positions, a->count, unscaled) - 1
                                : unscaled / a->length;
}

stride region_stride_at(const region *r, uint64_t position, uint64_t most) {
    const axis *inner = &r->axes[r->axis_count - 1];
    uint64_t row_size = axis_size(inner);
    uint64_t in_row = position % row_size;
    uint64_t run = run_at_position(inner, in_row);
    uint64_t length = axis_position(inner, run + 1) - in_row;
    stride s = one_run(region_index_at(r, position), smaller(length, most));
    if (most / 2 < length || in_row != axis_position(inner, run) || inner->starts != NULL) {
        return s;
    }
    if (inner->count > 1) {
        s.step = inner->step * inner->scale;
        s.count = smaller(inner->count - run, most / length);
    } else if (r->axis_count > 1) {
        const axis *outer = inner - 1;
        uint64_t row = position / row_size % axis_size(outer);
        s.step = inner->extent;
        s.count =
            smaller(axis_position(outer, run_at_position(outer, row) + 1) - row, most / length);
    }
    return s;
}
