#include "transfer/decoding_work.h"

#include "hdf5/mapped.h"

static void add_chunks(decoding_work *work, uint64_t chunks, const geometry *g) {
    work->chunks = saturating_sum(work->chunks, chunks);
    work->bytes = saturating_sum(work->bytes, saturating_product(chunks, g->unit_bytes));
}

typedef struct {
    size_t axis_count;
    uint64_t coordinates[H5READER_MAX_AXES];
    size_t mapping;
} point_search;

static bool holds_point(void *context, const h5reader_range *bounds) {
    const point_search *s = context;
    bool holds = s->mapping == SIZE_MAX;
    for (size_t k = 0; k < s->axis_count; k++) {
        holds &= bounds[k].begin <= s->coordinates[k] && s->coordinates[k] < bounds[k].end;
    }
    return holds;
}

static h5reader_status note_mapping(void *context, size_t number) {
    ((point_search *)context)->mapping = number;
    return H5READER_OK;
}

/* NULL if there is none. If it cannot be opened, the read will say why. */
static open_source *first_source(const transfer *t) {
    const geometry *g = &t->dataset->geometry;
    const mapping_table *table = &t->dataset->mapped->table;
    point_search search = {.axis_count = g->axis_count, .mapping = SIZE_MAX};
    geometry_flat_coordinates(g, region_index_at(&t->footprints->elements, 0), search.coordinates);
    (void)box_index_search(&table->index, &(box_query){holds_point, note_mapping, &search});
    open_source *source = NULL;
    bool is_open = search.mapping != SIZE_MAX &&
                   source_acquire(t->dataset, mapping_at(table, search.mapping)->source, &source) ==
                       H5READER_OK;
    return is_open ? source : NULL;
}

/* As if the whole dataset were stored in chunks like those of its part. */
static void add_work_as_in(decoding_work *work, const transfer *t, const geometry *part) {
    geometry whole = t->dataset->geometry;
    whole.chunked = true;
    for (size_t k = 1; k <= whole.axis_count; k++) {
        whole.chunk_shape[whole.axis_count - k] =
            k <= part->axis_count ? part->chunk_shape[part->axis_count - k] : 1;
    }
    bool is_sound = geometry_complete(&whole) == H5READER_OK;
    for (const footprint *f = t->footprints; is_sound && f < t->footprints + t->client_count; f++) {
        footprint in_chunks = {0};
        if (f->elements.is_flat) {
            add_chunks(work, smaller(f->size, whole.unit_count), part);
        } else if (footprint_create(&in_chunks, &whole, f->elements.axes) == H5READER_OK) {
            add_chunks(work, region_size(&in_chunks.units), part);
        }
        footprint_free(&in_chunks);
    }
}

void add_decoding_work(decoding_work *work, const transfer *t) {
    if (t->dataset->geometry.filtered) {
        add_chunks(work, transfer_unit_count(t), &t->dataset->geometry);
    }
    open_source *source =
        t->dataset->route == ROUTE_MAPPED && t->client_count > 0 ? first_source(t) : NULL;
    if (source != NULL && source->stored.geometry.filtered) {
        add_work_as_in(work, t, &source->stored.geometry);
    }
    if (source != NULL) {
        source_release(source);
    }
}
