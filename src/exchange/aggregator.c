#include "exchange/aggregator.h"

void demand_widen_all(demand *d, wanted_read *const *reads) {
    for (size_t i = 0; i < d->read_count; i++) {
        if (needs_aggregators(reads[i])) {
            demand_widen(d, i, &reads[i]->footprint);
        }
    }
}

void demand_count_all(demand *d, wanted_read *const *reads) {
    for (size_t i = 0; i < d->read_count; i++) {
        if (needs_aggregators(reads[i])) {
            demand_count(d, i, &reads[i]->footprint);
        }
    }
}

h5reader_status domains_for(domains *out, const demand *d, wanted_read *const *reads,
                            const job_shape *job) {
    const geometry **datasets = allocate(d->read_count, sizeof(geometry *));
    TRY(allocated((void *)datasets));
    for (size_t i = 0; i < d->read_count; i++) {
        datasets[i] = &reads[i]->dataset->geometry;
    }
    h5reader_status status = domains_create(out, d, datasets, job);
    free((void *)datasets);
    return status;
}

/* Room for one read's clients. */
typedef struct {
    footprint *footprints;
    reply_sink *replies;
    sink **sinks;
} seats;

static h5reader_status serve_read(const aggregation *a, size_t read, const order_book *book,
                                  outbox *out, const seats *s) {
    transfer t = a->setting;
    t.dataset = a->reads[read]->dataset;
    t.window = domain_of(a->domains, read, (size_t)a->post->rank);
    t.footprints = s->footprints;
    t.sinks = s->sinks;
    t.leave_to_owner = reply_sink_leave;
    h5reader_status status = H5READER_OK;
    for (size_t i = book->first_claims[read];
         i < book->first_claims[read + 1] && status == H5READER_OK; i++, t.client_count++) {
        axis axes[H5READER_MAX_AXES];
        reply_sink *reply = &s->replies[t.client_count];
        *reply = (reply_sink){.base = {.put = reply_sink_put},
                              .outbox = out,
                              .client = book->claims[i].client,
                              .read = read,
                              .type = t.dataset->type,
                              .first_position =
                                  claim_axes(&book->claims[i], &t.dataset->geometry, axes)};
        s->sinks[t.client_count] = &reply->base;
        status = footprint_create(&s->footprints[t.client_count], &t.dataset->geometry, axes);
    }
    if (status == H5READER_OK && t.client_count > 0) {
        status = transfer_run(&t);
    }
    for (size_t i = 0; i < t.client_count; i++) {
        footprint_free(&s->footprints[i]);
    }
    return status;
}

h5reader_status aggregator_serve(const aggregation *a, order_book *book, uint64_t *held_bytes) {
    *held_bytes = 0;
    if (book->pieces.size == 0) {
        return H5READER_OK;
    }
    TRY(order_book_index(book, a->read_count));
    size_t count = book->clients.size / sizeof(client);
    seats s = {allocate(count, sizeof(footprint)), allocate(count, sizeof(reply_sink)),
               allocate(count, sizeof(sink *))};
    outbox out = {.post = a->post, .meter = a->setting.meter};
    h5reader_status status = H5READER_ERROR_MEMORY;
    if (s.footprints != NULL && s.replies != NULL && s.sinks != NULL) {
        status = outbox_open(&out, book->clients.data, count,
                             reply_limits_for(a->reads, a->read_count, a->setting.rules));
    }
    for (size_t read = 0; read < a->read_count && status == H5READER_OK; read++) {
        status = serve_read(a, read, book, &out, &s);
    }
    size_t a_client = sizeof(footprint) + sizeof(axis) + sizeof(reply_sink) + sizeof(cursor);
    *held_bytes = out.memory_bytes + book->words.capacity + 2 * count * a_client +
                  book->first_claims[a->read_count] * sizeof(claim);
    free(s.footprints);
    free(s.replies);
    free((void *)s.sinks);
    return outbox_close(&out, status);
}
