#include "transfer/parts.h"

/* Takes `part` over, which is NULL if it could not be made. */
static h5reader_status add_part(part_list *parts, const geometry *g, h5reader_selection *part) {
    uint64_t size = 0;
    h5reader_status status = part != NULL ? selection_check(part, g->axis_count, g->shape, &size)
                                          : h5reader_last_status();
    if (status == H5READER_OK && size > 0) {
        status = buffer_append(&parts->selections, (void *)&part, sizeof(h5reader_selection *));
    }
    if (status != H5READER_OK || size == 0) {
        h5reader_selection_free(part);
    }
    return status;
}

static h5reader_selection *flat_selection(const geometry *g, const point_list *points) {
    uint64_t *indices = allocate(points->count, sizeof *indices);
    for (size_t i = 0; indices != NULL && i < points->count; i++) {
        indices[i] = geometry_flat_index(g, points->coordinates + i * points->axis_count);
    }
    h5reader_selection *flat =
        indices != NULL ? h5reader_select_indices(indices, points->count) : NULL;
    if (flat != NULL) {
        flat->is_flat = true;
    }
    free(indices);
    return flat;
}

static h5reader_selection *product_at(const uint64_t *coordinates, size_t axis_count) {
    h5reader_selection *axes[H5READER_MAX_AXES];
    for (size_t k = 0; k < axis_count; k++) {
        axes[k] = h5reader_select_strided(coordinates[k], coordinates[k] + 1, 1);
    }
    h5reader_selection *product = h5reader_select_product(axes, axis_count);
    for (size_t k = 0; k < axis_count; k++) {
        h5reader_selection_free(axes[k]);
    }
    return product;
}

static bool stays_one_part(const point_list *points, const geometry *g, bool only_products) {
    return points->axis_count == g->axis_count && !only_products &&
           geometry_flat_extent(g) <= INT64_MAX;
}

static uint64_t count_parts(const geometry *g, const h5reader_selection *s, bool only_products) {
    if (s->points != NULL && !stays_one_part(s->points, g, only_products)) {
        return s->points->count;
    }
    uint64_t count = s->parts == NULL;
    for (size_t i = 0; s->parts != NULL && i < s->part_count; i++) {
        count = saturating_sum(count, count_parts(g, s->parts[i], only_products));
    }
    return count;
}

static h5reader_status split(part_list *parts, const geometry *g, const h5reader_selection *s,
                             bool only_products) {
    const point_list *points = s->points;
    if (is_product(s)) {
        return add_part(parts, g, selection_retain(s));
    }
    if (points != NULL && stays_one_part(points, g, only_products)) {
        return add_part(parts, g, flat_selection(g, points));
    }
    for (size_t i = 0; points != NULL && i < points->count; i++) {
        const uint64_t *point = points->coordinates + i * points->axis_count;
        TRY(add_part(parts, g, product_at(point, points->axis_count)));
    }
    for (size_t i = 0; i < s->part_count; i++) {
        TRY(split(parts, g, s->parts[i], only_products));
    }
    return H5READER_OK;
}

h5reader_status parts_create(part_list *parts, const geometry *g, const h5reader_selection *whole,
                             bool only_products) {
    whole = without_placement(whole);
    if (count_parts(g, whole, only_products) > MOST_PARTS) {
        return FAIL(H5READER_ERROR_LIMIT,
                    "a selection has at most 2^30 parts, and here each of its points is one");
    }
    TRY(split(parts, g, whole, only_products));
    size_t count = parts->selections.size / sizeof(h5reader_selection *);
    parts->footprints = allocate(count, sizeof(footprint));
    parts->sinks = allocate(count, sizeof(sink *));
    if (parts->footprints == NULL || parts->sinks == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    while (parts->count < count) {
        size_t i = parts->count++;
        TRY(footprint_of_selection(&parts->footprints[i], g, part_selections(parts)[i]));
    }
    return H5READER_OK;
}

h5reader_status parts_open_outputs(part_list *parts, const output *whole) {
    parts->outputs = allocate(parts->count, sizeof(output));
    TRY(allocated(parts->outputs));
    uint64_t first_place = 0;
    for (size_t i = 0; i < parts->count; i++) {
        TRY(output_open_part(&parts->outputs[i], whole, part_selections(parts)[i], first_place));
        parts->sinks[i] = &parts->outputs[i].base;
        first_place += parts->outputs[i].size;
    }
    return H5READER_OK;
}

void parts_free(part_list *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        footprint_free(&parts->footprints[i]);
    }
    for (size_t i = 0; i < parts->selections.size / sizeof(h5reader_selection *); i++) {
        h5reader_selection_free(part_selections(parts)[i]);
    }
    buffer_free(&parts->selections);
    free(parts->outputs);
    free(parts->footprints);
    free((void *)parts->sinks);
    *parts = (part_list){0};
}
