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
