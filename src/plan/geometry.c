#include "plan/geometry.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

h5reader_status geometry_complete(geometry *g) {
    uint64_t elements = 1;
    g->unit_count = 1;
    g->unit_bytes = g->element_bytes;
    for (size_t k = 0; k < g->axis_count; k++) {
        uint64_t edge = g->chunked ? g->chunk_shape[k] : 1;
        if (edge == 0) {
            return FAIL(H5READER_ERROR_FORMAT, "its chunks have no elements");
        }
        g->grid[k] = divide_up(g->shape[k], edge);
        g->unit_count = saturating_product(g->unit_count, g->grid[k]);
        g->unit_bytes = saturating_product(g->unit_bytes, edge);
        elements = saturating_product(elements, g->shape[k]);
    }
    if (elements > INT64_MAX || g->unit_bytes > INT64_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "it has 2^63 elements or more");
    }
    return H5READER_OK;
}

void geometry_chunk_origin(const geometry *g, uint64_t chunk, uint64_t *origin) {
    for (size_t k = g->axis_count; k-- > 0;) {
        origin[k] = chunk % g->grid[k] * g->chunk_shape[k];
        chunk /= g->grid[k];
    }
}

static uint64_t elements_a_unit(const geometry *g) {
    return g->unit_bytes / g->element_bytes;
}

uint64_t geometry_flat_extent(const geometry *g) {
    return saturating_product(g->unit_count, elements_a_unit(g));
}

uint64_t geometry_flat_index(const geometry *g, const uint64_t *coordinates) {
    uint64_t unit = 0;
    uint64_t within = 0;
    uint64_t elements = 1;
    for (size_t k = 0; k < g->axis_count; k++) {
        uint64_t edge = g->chunked ? g->chunk_shape[k] : 1;
        unit = unit * g->grid[k] + coordinates[k] / edge;
        within = within * edge + coordinates[k] % edge;
        elements *= edge;
    }
    return unit * elements + within;
}

void geometry_flat_coordinates(const geometry *g, uint64_t index, uint64_t *coordinates) {
    uint64_t unit = index / elements_a_unit(g);
    uint64_t within = index % elements_a_unit(g);
    for (size_t k = g->axis_count; k-- > 0;) {
        uint64_t edge = g->chunked ? g->chunk_shape[k] : 1;
        coordinates[k] = unit % g->grid[k] * edge + within % edge;
        unit /= g->grid[k];
        within /= edge;
    }
}

void format_coordinates(char *text, size_t capacity, const uint64_t *coordinates, size_t count) {
    text[0] = '\0';
    for (size_t k = 0; k < count; k++) {
        size_t used = strlen(text);
        (void)snprintf(text + used, capacity - used, "%s%" PRIu64 "%s", k == 0 ? "[" : ", ",
                       coordinates[k], k + 1 == count ? "]" : "");
    }
}

static uint64_t byte_of(const geometry *g, uint64_t unit) {
    return saturating_sum(g->offset, saturating_product(unit, g->element_bytes));
}

static uint64_t first_unit_from(const geometry *g, uint64_t byte) {
    return byte <= g->offset ? 0 : divide_up(byte - g->offset, g->element_bytes);
}

uint64_t geometry_align_down(const geometry *g, uint64_t unit, uint64_t block_bytes) {
    uint64_t byte = byte_of(g, unit);
    if (g->chunked || unit >= g->unit_count || byte == UINT64_MAX) {
        return smaller(unit, g->unit_count);
    }
    return first_unit_from(g, byte - byte % block_bytes);
}

uint64_t geometry_align_up(const geometry *g, uint64_t unit, uint64_t block_bytes) {
    if (unit >= g->unit_count || geometry_align_down(g, unit, block_bytes) == unit) {
        return smaller(unit, g->unit_count);
    }
    uint64_t byte = byte_of(g, unit);
    byte = saturating_sum(byte - byte % block_bytes, block_bytes);
    return smaller(first_unit_from(g, byte), g->unit_count);
}

/* The next run of touched chunks, from chunk `from` on; empty when there is none. */
static h5reader_range next_chunks(const axis *a, uint64_t edge, uint64_t from) {
    h5reader_range chunks = {0, 0};
    for (uint64_t run = axis_run_from(a, from * edge); run < a->count;
         run = axis_run_onward(a, run, chunks.end * edge)) {
        uint64_t first = larger(axis_start(a, run) / edge, from);
        if (chunks.end == 0) {
            chunks.begin = first;
        } else if (first > chunks.end) {
            break;
        }
        bool skips_no_chunk = a->starts == NULL && a->step <= edge;
        chunks.end = divide_up(axis_end(a, skips_no_chunk ? a->count - 1 : run), edge);
    }
    return chunks;
}

static h5reader_status touched_chunks(const axis *a, uint64_t edge, axis *chunks) {
    if (a->count == 1) { /* as in most small reads, which should allocate little */
        *chunks = axis_of_range(axis_start(a, 0) / edge, divide_up(axis_end(a, 0), edge));
        chunks->extent = divide_up(a->extent, edge);
        return H5READER_OK;
    }
    buffer starts = {0};
    buffer positions = {0};
    uint64_t position = 0;
    uint64_t count = 0;
    h5reader_status status = buffer_append(&positions, &position, sizeof position);
    for (h5reader_range run = next_chunks(a, edge, 0); run.end > 0 && status == H5READER_OK;
         run = next_chunks(a, edge, run.end), count++) {
        position += run.end - run.begin;
        status = buffer_append(&starts, &run.begin, sizeof run.begin);
        if (status == H5READER_OK) {
            status = buffer_append(&positions, &position, sizeof position);
        }
    }
    *chunks = (axis){.count = count,
                     .starts = starts.data,
                     .positions = positions.data,
                     .scale = 1,
                     .extent = divide_up(a->extent, edge)};
    return status;
}

h5reader_status footprint_create(footprint *f, const geometry *g, const axis *axes) {
    size_t count = g->axis_count;
    axis *own = allocate(g->chunked ? 2 * count : count, sizeof *own);
    *f = (footprint){.elements = {.axis_count = count, .axes = own}};
    TRY(allocated(own));
    memcpy(own, axes, count * sizeof *own);
    f->size = region_size(&f->elements);
    if (f->size == 0) {
        return H5READER_OK;
    }
    region_fold(&f->elements, g->chunked ? g->chunk_shape : NULL);
    if (!g->chunked) {
        f->units = f->elements;
        return H5READER_OK;
    }
    f->units = (region){.axis_count = count, .axes = own + count};
    for (size_t k = 0; k < count; k++) {
        f->owned_axes++;
        TRY(touched_chunks(&axes[k], g->chunk_shape[k], &f->units.axes[k]));
    }
    region_fold(&f->units, NULL);
    return H5READER_OK;
}

h5reader_status footprint_create_flat(footprint *f, const geometry *g, axis indices) {
    axis *own = allocate(2, sizeof *own);
    *f = (footprint){.elements = {1, own, true}, .size = axis_size(&indices)};
    TRY(allocated(own));
    own[0] = indices;
    own[0].extent = geometry_flat_extent(g);
    f->units = (region){.axis_count = 1, .axes = own + g->chunked};
    f->owned_axes = g->chunked;
    return g->chunked ? touched_chunks(own, elements_a_unit(g), own + 1) : H5READER_OK;
}

void footprint_free(footprint *f) {
    for (size_t k = 0; k < f->owned_axes; k++) {
        free((void *)f->units.axes[k].starts);
        free((void *)f->units.axes[k].positions);
    }
    free(f->elements.axes);
    *f = (footprint){0};
}
