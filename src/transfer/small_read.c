#include "transfer/small_read.h"

#include "transfer/locations.h"

static bool try_one_run(const stream_setup *setup, const transfer *t, h5reader_status *status) {
    const geometry *g = &t->dataset->geometry;
    const footprint *wanted = t->footprints;
    uint64_t bytes = wanted->size * g->element_bytes;
    if (wanted->elements.axis_count != 1 || wanted->elements.axes->count != 1 ||
        request_class(bytes) != SHORT_REQUESTS || bytes > setup->rules->max_direct_request ||
        setup->rules->whole_blocks || setup->stand_in != NULL || setup->tune != NULL ||
        t->sinks[0]->direct == NULL) {
        return false;
    }
    uint64_t offset = g->offset + axis_start(wanted->elements.axes, 0) * g->element_bytes;
    sink_count(t->sinks[0], wanted->size);
    *status = fetch_at_once(setup->meter, t->dataset->storage,
                            (h5reader_extent){offset, bytes, t->sinks[0]->direct});
    return true;
}

static bool try_cached_chunk(const stream_setup *setup, const transfer *t,
                             h5reader_status *status) {
    const stored_dataset *d = t->dataset;
    const region *chunks = &t->footprints->units;
    chunk_cache *cache = queue_cache(setup->queue);
    if (!d->geometry.filtered || cache == NULL || region_size(chunks) != 1 ||
        d->file->generation != hdf5_generation()) {
        return false;
    }
    uint64_t chunk = region_index_at(chunks, 0);
    cache_entry *cached = find_decoded_chunk(cache, d, chunk);
    if (cached == NULL) {
        return false;
    }
    meter_add(setup->meter, STATISTIC(cache_hits), 1);
    *status =
        gather_chunk(&d->geometry, &t->footprints->elements, chunk, &cached->decoded, t->sinks[0]);
    cache_release(cache, cached);
    return true;
}

bool try_small_read(const stream_setup *setup, const transfer *t, h5reader_status *status) {
    const stored_dataset *d = t->dataset;
    if (setup->queue == NULL || setup->rules->shares_the_file || t->client_count != 1 ||
        d->route != ROUTE_FILE || t->window.end - t->window.begin != d->geometry.unit_count ||
        !(d->geometry.chunked ? try_cached_chunk : try_one_run)(setup, t, status)) {
        return false;
    }
    meter_raise(setup->meter, STATISTIC(threads), 1);
    *status = stored_blame(d, storage_confirm(d->storage, *status));
    return true;
}
