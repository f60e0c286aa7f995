/* The fast path for chunked data: each touched chunk is fetched and decoded once. */
#include "transfer/chunk_batch.h"

/* Decoding a byte takes about as long as copying this many. */
enum { DECODING_COST = 8 };

/* Requests that are in memory together, each in its worker's buffer. */
typedef struct {
    chunk_batch *batch;
    size_t first_request, request_count;
    size_t first_chunk;
    unsigned char *memory[MAX_THREADS];
    fetched decoded[MAX_THREADS]; /* for an aggregator, until they are delivered */
} wave;

static uint64_t decoding_cost(const transfer *t, size_t chunks) {
    const geometry *g = &t->dataset->geometry;
    return g->filtered ? saturating_product(chunks * DECODING_COST, g->unit_bytes) : 0;
}

/* `memory` holds the request that starts at `offset`. */
static h5reader_status decode(const transfer *t, const wanted_chunk *c, uint64_t offset,
                              const unsigned char *memory, size_t worker, fetched *out) {
    const stored_dataset *d = t->dataset;
    if (c->location.bytes == 0) {
        *out = (fetched){.form = FETCHED_CONSTANT, .data = d->values};
        return H5READER_OK;
    }
    meter_add(t->meter, STATISTIC(chunks_decoded), 1);
    if (is_dry(t)) {
        return H5READER_OK;
    }
    stored_chunk stored = {memory + (c->location.offset - offset), c->location.bytes,
                           c->location.skipped_filters};
    if (!d->geometry.filtered) {
        *out = (fetched){.data = stored.data, .first = c->first_element};
        return H5READER_OK;
    }
    size_t outer = meter_enter(t->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = decode_chunk(
        &t->workspace->workers[worker].decoder, &d->filters, stored,
        &(chunk_demand){.chunk_bytes = d->geometry.unit_bytes, .element_bytes = d->type->bytes},
        out);
    meter_leave(t->meter, outer);
    return status == H5READER_OK ? status : chunk_failure(&d->geometry, c->location.chunk, status);
}

static h5reader_status deliver(const transfer *t, const wanted_chunk *c, const fetched *from) {
    block b = {{c->location.chunk, c->location.chunk + 1}, false, c->clients, c->client_count};
    return deliver_block(t, &b, from);
}

static h5reader_status fetch(chunk_batch *b, size_t request, size_t worker,
                             unsigned char **memory) {
    h5reader_range extent = b->requests.extents[request];
    TRY(request_buffer(b->requests.transfer, worker, extent.end - extent.begin, memory));
    return request_list_fetch(&b->requests, request, *memory);
}

/* With many small requests, a thread takes one from the file to the output while it is in cache. */
static h5reader_status serve_request(void *context, size_t request, size_t worker) {
    chunk_batch *b = context;
    const transfer *t = b->requests.transfer;
    unsigned char *memory = NULL;
    TRY(fetch(b, request, worker, &memory));
    for (size_t i = b->first_chunks[request]; i < b->first_chunks[request + 1]; i++) {
        fetched from;
        TRY(decode(t, &b->chunks[i], b->requests.extents[request].begin, memory, worker, &from));
        TRY(deliver(t, &b->chunks[i], &from));
    }
    return H5READER_OK;
}

static h5reader_status fetch_for_wave(void *context, size_t index, size_t worker) {
    (void)worker;
    wave *w = context;
    return fetch(w->batch, w->first_request + index, index, &w->memory[index]);
}

static h5reader_status decode_from_wave(const wave *w, size_t chunk, size_t worker, fetched *out) {
    const chunk_batch *b = w->batch;
    const transfer *t = b->requests.transfer;
    size_t slot = 0;
    while (chunk >= b->first_chunks[w->first_request + slot + 1]) {
        slot++;
    }
    return decode(t, &b->chunks[chunk], b->requests.extents[w->first_request + slot].begin,
                  w->memory[slot], worker, out);
}

static h5reader_status decode_and_deliver(void *context, size_t index, size_t worker) {
    const wave *w = context;
    fetched from;
    TRY(decode_from_wave(w, w->first_chunk + index, worker, &from));
    return deliver(w->batch->requests.transfer, &w->batch->chunks[w->first_chunk + index], &from);
}

static h5reader_status decode_and_keep(void *context, size_t index, size_t worker) {
    (void)worker;
    wave *w = context;
    return decode_from_wave(w, w->first_chunk + index, index, &w->decoded[index]);
}

/* An aggregator's threads decode a chunk each, and then it delivers them itself. */
static h5reader_status relay_wave(const transfer *t, wave *w, size_t end) {
    uint64_t cost = decoding_cost(t, end - w->first_chunk);
    while (w->first_chunk < end) {
        size_t count = smaller(t->rules->threads, end - w->first_chunk);
        TRY(run_tasks(t, count, cost, count, decode_and_keep, w));
        for (size_t i = 0; i < count; i++) {
            TRY(deliver(t, &w->batch->chunks[w->first_chunk + i], &w->decoded[i]));
        }
        w->first_chunk += count;
    }
    return H5READER_OK;
}

/* With few large requests, they are fetched first, and all threads share their chunks. */
static h5reader_status serve_in_waves(const transfer *t, chunk_batch *b) {
    wave w = {.batch = b};
    for (; w.first_request < b->requests.count; w.first_request += w.request_count) {
        w.request_count =
            smaller(t->rules->concurrent_requests, b->requests.count - w.first_request);
        TRY(run_tasks(t, w.request_count, request_list_cost(&b->requests), w.request_count,
                      fetch_for_wave, &w));
        w.first_chunk = b->first_chunks[w.first_request];
        size_t end = b->first_chunks[w.first_request + w.request_count];
        size_t count = end - w.first_chunk;
        uint64_t cost =
            saturating_sum(decoding_cost(t, count), b->requests.bytes / b->requests.count);
        TRY(t->leave_to_owner != NULL
                ? relay_wave(t, &w, end)
                : run_tasks(t, t->rules->threads, cost, count, decode_and_deliver, &w));
    }
    return H5READER_OK;
}

static h5reader_status serve_batch(const transfer *t, chunk_batch *b) {
    if (t->rules->few_requests) {
        return serve_in_waves(t, b);
    }
    uint64_t cost = saturating_sum(request_list_cost(&b->requests), decoding_cost(t, b->count));
    return run_tasks(t, t->rules->threads, cost, b->requests.count, serve_request, b);
}

h5reader_status transfer_chunks(const transfer *t, block_planner *planner) {
    chunk_batch b;
    h5reader_status status = chunk_batch_create(&b, t);
    while (status == H5READER_OK && (status = chunk_batch_fill(&b, planner)) == H5READER_OK &&
           b.count > 0) {
        status = serve_batch(t, &b);
    }
    chunk_batch_free(&b);
    return status;
}
