#include "transfer/dry_run.h"

static void count_request(dry_run *run, uint64_t offset, uint64_t bytes) {
    meter_request(run->base.meter, offset, bytes);
    if (run->on_request != NULL) {
        run->on_request(run->context, offset, bytes);
    }
}

static h5reader_status count_list(consumer *self, work_list *list) {
    static const fetched nothing = {.form = FETCHED_NOTHING};
    uint64_t largest_buffer = 0;
    uint64_t in_flight = 0;
    for (size_t i = 0; i < work_request_count(list); i++) {
        const source_request *r = &work_requests(list)[i];
        uint64_t bytes = r->extent.end - r->extent.begin;
        if (r->source != NULL) {
            count_request((dry_run *)self, r->extent.begin, bytes);
            in_flight = smaller(in_flight + 1, list->rules->concurrent_requests);
        }
        for (const work_item *item = work_items(list) + r->first_item;
             item < work_items(list) + r->end_item; item++) {
            if (item->resolver->transfer.dataset->route == ROUTE_HDF5) {
                bytes = item->decoded_bytes;
                count_request((dry_run *)self, H5READER_NO_OFFSET, bytes);
            }
            largest_buffer = larger(largest_buffer, item->in_place ? 0 : bytes);
            TRY(deliver_to_clients(list, item, &nothing));
        }
    }
    self->held_bytes = larger(self->held_bytes, largest_buffer * larger(in_flight, 1));
    return H5READER_OK;
}

void dry_run_start(dry_run *run, void (*on_request)(void *, uint64_t, uint64_t), void *context) {
    *run = (dry_run){.base = {.consume = count_list, .list = &run->list},
                     .on_request = on_request,
                     .context = context};
}
