#include "transfer/transfer.h"

h5reader_status footprint_of_selection(footprint *f, const geometry *g,
                                       const h5reader_selection *selection) {
    axis axes[H5READER_MAX_AXES];
    if (selection->is_flat) {
        return footprint_create_flat(f, g, selection_bind(selection, 0, 0));
    }
    for (size_t k = 0; k < g->axis_count; k++) {
        axes[k] = selection_bind(selection, k, g->shape[k]);
    }
    return footprint_create(f, g, axes);
}

/* Fields that point to more data fetch different bytes. An aggregator could no longer leave a piece
 * to its owner, since several clients would want it. */
static bool are_fields_alike(const transfer *a, const transfer *b) {
    return a->used_bytes.end > 0 && b->used_bytes.end > 0 && a->dataset == b->dataset &&
           a->window.begin == b->window.begin && a->window.end == b->window.end &&
           !a->dataset->type->info.holds_pointers && a->sinks[0]->leave == NULL;
}

h5reader_status join_fields(transfer *t, const transfer **next, const transfer *end,
                            void **memory) {
    const transfer *first = *next - 1;
    size_t count = t->client_count;
    for (; *next < end && are_fields_alike(t, *next); ++*next) {
        count += (*next)->client_count;
    }
    if (count == t->client_count) {
        return H5READER_OK;
    }
    footprint *footprints = *memory = allocate(count, sizeof(footprint) + sizeof(sink *));
    TRY(allocated(footprints));
    sink **sinks = (sink **)(footprints + count);
    *t = (transfer){
        .dataset = t->dataset, .window = t->window, .footprints = footprints, .sinks = sinks};
    for (const transfer *field = first; field < *next; field++) {
        for (size_t i = 0; i < field->client_count; i++, t->client_count++) {
            footprints[t->client_count] = field->footprints[i];
            sinks[t->client_count] = field->sinks[i];
        }
    }
    return H5READER_OK;
}

uint64_t transfer_unit_count(const transfer *t) {
    bool is_whole = t->window.begin == 0 && t->window.end == t->dataset->geometry.unit_count;
    uint64_t count = 0;
    for (size_t client = 0; client < t->client_count; client++) {
        const region *units = &t->footprints[client].units;
        count = saturating_sum(count, is_whole ? region_size(units)
                                               : region_count_before(units, t->window.end) -
                                                     region_count_before(units, t->window.begin));
    }
    return count;
}
