#include "exchange/batch_plan.h"

#include "hdf5/description.h"

/* A smaller dataset is not worth a request of its own, if it has neighbours. */
#define SMALL_DATASET MIB

static bool is_contiguous(const stored_dataset *d) {
    return d->route == ROUTE_FILE && !d->geometry.chunked;
}

track_place place_of_dataset(const stored_dataset *d) {
    return place_in_file(&d->geometry, is_contiguous(d) ? d->geometry.offset : d->address);
}

static void place_read(const batch_plan *plan, placed_read *r, size_t number, demand *d) {
    const stored_dataset *dataset = r->transfer.dataset;
    const geometry *g = &dataset->geometry;
    r->is_local = dataset->route == ROUTE_FILL || dataset->route == ROUTE_MEMORY ||
                  dataset->has_copies || (plan->is_uneven && !can_be_described(dataset));
    if (r->is_local) {
        return;
    }
    if (plan->is_uneven ||
        (is_contiguous(dataset) && g->unit_count < SMALL_DATASET / g->unit_bytes)) {
        r->place = place_of_dataset(dataset);
        r->place.track = demand_file_track(d);
    } else {
        r->place = demand_place_by_shape(d, g);
    }
    r->key = plan->is_uneven ? r->place.origin : number;
}

void place_reads(const batch_plan *plan, placed_read *reads, size_t count, demand *d) {
    demand_clear(d);
    if (plan->is_uneven) {
        demand_file_track(d);
    }
    for (size_t i = 0; i < count; i++) {
        place_read(plan, &reads[i], i, d);
    }
    demand_size_bins(d, plan->job.rank_count);
}

void add_reads(demand *d, const placed_read *reads, size_t count) {
    rank_demand own = {0};
    for (const placed_read *r = reads; r < reads + count; r++) {
        for (size_t part = 0; !r->is_local && part < r->transfer.client_count; part++) {
            demand_add(d, &own, r->place, &r->transfer.dataset->geometry,
                       &r->transfer.footprints[part]);
        }
    }
    demand_end_rank(d, &own);
}

h5reader_status complete_plan(batch_plan *plan, const demand *d) {
    plan->largest_element = d->largest_element;
    TRY(domains_create(&plan->domains, d, &plan->job));
    return d->largest_element < 2 * GIB - KIB
               ? H5READER_OK
               : FAIL(H5READER_ERROR_LIMIT, "an element of 2 GiB or more cannot be sent");
}
