#include "backends/shared_decoding.h"

/* Less is likely to be one call of a loop, which each rank's own chunk cache serves best. */
#define SHARED_FROM_BYTES MIB
enum { SHARED_FROM_CHUNKS = 16 };

bool may_share_decoding(const file_site *site, const char *backend) {
    const option_set *o = site->settings;
    return site->base.rank_count > 1 && site->base.collective_transfer &&
           strcmp(backend, "serial") == 0 && strcmp(o->backend, "auto") == 0 &&
           o->serial_priority == OPTION_AUTO && o->collective_priority == OPTION_AUTO;
}

bool has_filters(const local_read *read) {
    return read->transfer.dataset->geometry.filtered;
}

void add_decoding_work(decoding_work *work, const local_read *read) {
    uint64_t chunks = has_filters(read) ? transfer_unit_count(&read->transfer) : 0;
    work->chunks = saturating_sum(work->chunks, chunks);
    work->bytes = saturating_sum(
        work->bytes, saturating_product(chunks, read->transfer.dataset->geometry.unit_bytes));
}

bool is_worth_sharing(decoding_work work) {
    return work.chunks >= SHARED_FROM_CHUNKS && work.bytes >= SHARED_FROM_BYTES;
}
