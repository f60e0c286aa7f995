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

/* Room for the claims of the reads that are served together. */
typedef struct {
    footprint *footprints;
    reply_sink *replies;
    sink **sinks;
    size_t taken;
} seats;

static h5reader_status seat_clients(const aggregation *a, size_t read, const order_book *book,
                                    outbox *out, seats *s, transfer *t) {
    *t = a->setting;
    t->dataset = a->reads[read]->dataset;
    t->window = domain_of(a->domains, read, (size_t)a->post->rank);
    t->footprints = s->footprints + s->taken;
    t->sinks = s->sinks + s->taken;
    t->leave_to_owner = reply_sink_leave;
    for (size_t i = book->first_claims[read]; i < book->first_claims[read + 1]; i++) {
        axis axes[H5READER_MAX_AXES];
        size_t seat = s->taken++;
        s->replies[seat] = (reply_sink){
            .base = {.put = reply_sink_put},
            .outbox = out,
            .client = book->claims[i].client,
            .read = read,
            .type = t->dataset->type,
            .first_position = claim_axes(&book->claims[i], &t->dataset->geometry, axes)};
        s->sinks[seat] = &s->replies[seat].base;
        TRY(footprint_create(&s->footprints[seat], &t->dataset->geometry, axes));
        t->client_count++;
    }
    return H5READER_OK;
}

static h5reader_status serve_reads(const aggregation *a, h5reader_range reads,
                                   const order_book *book, outbox *out, seats s) {
    transfer columns[MOST_IN_STEP];
    size_t count = reads.end - reads.begin;
    /* One request of each column should fit the messages that are being filled. */
    policy rules = *a->setting.rules;
    if (count > 1) {
        rules.max_request =
            clamped(rules.buffer_size / 4 / count, rules.shortened_request, rules.max_request);
    }
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        status = seat_clients(a, reads.begin + i, book, out, &s, &columns[i]);
        columns[i].rules = &rules;
    }
    if (status == H5READER_OK && s.taken > 0) {
        status = count > 1 ? transfer_in_step(columns, count) : transfer_run(columns);
    }
    for (size_t i = 0; i < s.taken; i++) {
        footprint_free(&s.footprints[i]);
    }
    return status;
}

/* This rank's own output stands for its clients': a wrong guess costs only time. */
static bool fill_the_same_records(const wanted_read *a, const wanted_read *b) {
    return a->sink->record_bytes > 0 && a->sink->record_bytes == b->sink->record_bytes &&
           can_go_in_step(a->dataset, b->dataset);
}

/* Where the reads end, of at most `most`, that are served together with `first`. */
static size_t end_of_step(const aggregation *a, size_t first, size_t most) {
    size_t end = first + 1;
    while (end < smaller(first + most, a->read_count) &&
           fill_the_same_records(a->reads[first], a->reads[end])) {
        end++;
    }
    return end;
}

static h5reader_status serve_all(const aggregation *a, const order_book *book, outbox *out,
                                 uint64_t *held_bytes) {
    /* A short reply's records stay in cache anyway. */
    size_t together = out->longest_split_reply > MIB ? smaller(a->read_count, MOST_IN_STEP) : 1;
    size_t count = smaller(together * out->client_count, book->first_claims[a->read_count]);
    seats s = {allocate(count, sizeof(footprint)), allocate(count, sizeof(reply_sink)),
               allocate(count, sizeof(sink *)), 0};
    h5reader_status status = s.footprints != NULL && s.replies != NULL && s.sinks != NULL
                                 ? H5READER_OK
                                 : H5READER_ERROR_MEMORY;
    for (size_t first = 0, end = 0; first < a->read_count && status == H5READER_OK; first = end) {
        end = end_of_step(a, first, together);
        status = serve_reads(a, (h5reader_range){first, end}, book, out, s);
    }
    *held_bytes =
        2 * count * (sizeof(footprint) + sizeof(axis) + sizeof(reply_sink) + sizeof(cursor));
    free(s.footprints);
    free(s.replies);
    free((void *)s.sinks);
    return status;
}

h5reader_status aggregator_serve(const aggregation *a, order_book *book, uint64_t *held_bytes) {
    *held_bytes = 0;
    if (book->pieces.size == 0) {
        return H5READER_OK;
    }
    TRY(order_book_index(book, a->read_count));
    outbox out = {
        .post = a->post, .meter = a->setting.meter, .sends_early = !a->domains->fit_one_buffer};
    h5reader_status status =
        outbox_open(&out, book->clients.data, book->clients.size / sizeof(client),
                    reply_limits_for(a->reads, a->read_count, a->setting.rules));
    if (status == H5READER_OK) {
        status = serve_all(a, book, &out, held_bytes);
    }
    *held_bytes +=
        out.memory_bytes + book->words.capacity + book->first_claims[a->read_count] * sizeof(claim);
    return outbox_close(&out, status);
}
