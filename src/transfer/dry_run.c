#include "transfer/dry_run.h"

static void count_request(const stream_setup *setup, uint64_t offset, uint64_t bytes) {
    meter_request(setup->meter, offset, bytes);
    if (setup->on_request != NULL) {
        setup->on_request(setup->context, offset, bytes);
    }
}

h5reader_status count_list(const work_list *list, const stream_setup *setup) {
    static const fetched nothing = {.form = FETCHED_NOTHING};
    uint64_t largest_buffer = 0;
    uint64_t in_flight = 0;
    for (size_t i = 0; i < work_request_count(list); i++) {
        const storage_request *r = &work_requests(list)[i];
        uint64_t bytes = r->extent.end - r->extent.begin;
        if (r->storage != NULL) {
            count_request(setup, r->extent.begin, bytes);
            in_flight = smaller(in_flight + 1, list->rules->concurrent_requests);
        }
        for (work_item *item = work_items(list) + r->first_item;
             item < work_items(list) + r->end_item; item++) {
            if (item->resolver->kind->delivers_by_hdf5) {
                bytes = item->decoded_bytes;
                count_request(setup, H5READER_NO_OFFSET, bytes);
            }
            largest_buffer = larger(largest_buffer, item->in_place ? 0 : bytes);
            TRY(deliver_to_clients(list, item, &nothing));
        }
    }
    if (setup->held_bytes != NULL) {
        *setup->held_bytes = larger(*setup->held_bytes, largest_buffer * larger(in_flight, 1));
    }
    return H5READER_OK;
}
