#include "exchange/aggregator.h"

/* Reads are served together, so that their requests overlap and merge, while they have no more
 * clients than this in all. */
enum { MOST_READS_AT_ONCE = 64, MOST_CLIENTS_AT_ONCE = 16384 };
_Static_assert((int)MOST_IN_STEP <= (int)MOST_READS_AT_ONCE, "columns in step are served at once");

/* The clients of the reads that are served together. */
typedef struct {
    footprint *footprints;
    reply_sink *replies;
    sink **sinks;
    size_t count;
} client_list;

static h5reader_status make_transfer(const aggregation *a, size_t read, const order_book *book,
                                     send_buffers *out, client_list *clients, transfer *t) {
    stored_dataset *d = a->reads[read].transfer.dataset;
    *t = (transfer){d, domain_of(a->domains, read, (size_t)a->sender->rank),
                    clients->footprints + clients->count, clients->sinks + clients->count, 0};
    for (size_t i = book->first_entries[read]; i < book->first_entries[read + 1]; i++) {
        size_t client = clients->count++;
        reply_sink *reply = &clients->replies[client];
        *reply = reply_sink_for(out, &book->entries[i], read, d->type);
        reply->base.leave = a->serves_relays ? NULL : reply->base.leave;
        clients->sinks[client] = &reply->base;
        TRY(entry_footprint(&book->entries[i], &d->geometry, &clients->footprints[client],
                            &reply->first_position));
        t->client_count++;
    }
    return H5READER_OK;
}

static h5reader_status stream_domains(const aggregation *a, const transfer *transfers, size_t count,
                                      bool in_step) {
    policy rules = *a->job->rules;
    if (!in_step) {
        return stream_transfers(a->consumer, &rules, transfers, count);
    }
    /* One request of each column should fit the messages that are being filled. */
    rules.max_request =
        clamped(rules.buffer_size / 4 / count, rules.shortened_request, rules.max_request);
    return stream_in_step(a->consumer, &rules, transfers, count);
}

static h5reader_status serve_reads(const aggregation *a, h5reader_range reads, bool in_step,
                                   const order_book *book, send_buffers *out) {
    size_t count = book->first_entries[reads.end] - book->first_entries[reads.begin];
    client_list clients = {allocate(count, sizeof(footprint)), allocate(count, sizeof(reply_sink)),
                           allocate(count, sizeof(sink *)), 0};
    h5reader_status status =
        clients.footprints != NULL && clients.replies != NULL && clients.sinks != NULL
            ? H5READER_OK
            : H5READER_ERROR_MEMORY;
    transfer transfers[MOST_READS_AT_ONCE];
    for (size_t read = reads.begin; read < reads.end && status == H5READER_OK; read++) {
        status = make_transfer(a, read, book, out, &clients, &transfers[read - reads.begin]);
    }
    if (status == H5READER_OK) {
        status = stream_domains(a, transfers, reads.end - reads.begin, in_step);
    }
    for (size_t i = 0; i < clients.count; i++) {
        footprint_free(&clients.footprints[i]);
    }
    free(clients.footprints);
    free(clients.replies);
    free((void *)clients.sinks);
    return status;
}

/* Where the columns end that go in step with read `first`. A short reply's records stay in the
 * processor's cache anyway. This rank's own output stands for its clients': a wrong guess costs
 * only time. */
static size_t end_of_step(const aggregation *a, const send_buffers *out, size_t first) {
    return first + (out->longest_split_reply > MIB
                        ? columns_in_step(a->reads + first, a->read_count - first)
                        : 1);
}

static h5reader_status serve_all(const aggregation *a, const order_book *book, send_buffers *out,
                                 size_t *most_clients) {
    const size_t *entries = book->first_entries;
    for (size_t first = 0, end = 0; first < a->read_count; first = end) {
        end = end_of_step(a, out, first);
        bool in_step = end > first + 1;
        while (!in_step && end < smaller(first + MOST_READS_AT_ONCE, a->read_count) &&
               entries[end + 1] - entries[first] <= MOST_CLIENTS_AT_ONCE &&
               end_of_step(a, out, end) == end + 1) {
            end++;
        }
        *most_clients = larger(*most_clients, entries[end] - entries[first]);
        TRY(serve_reads(a, (h5reader_range){first, end}, in_step, book, out));
    }
    return H5READER_OK;
}

h5reader_status aggregator_serve(const aggregation *a, order_book *book, uint64_t *held_bytes) {
    *held_bytes = 0;
    if (book->pieces.size == 0) {
        return H5READER_OK;
    }
    TRY(order_book_index(book, a->read_count));
    send_buffers out = {.sender = a->sender,
                        .memory = a->send_memory,
                        .overlap = a->job->settings->overlap,
                        .sends_early = !a->domains->fit_one_buffer};
    h5reader_status status = send_buffers_open(
        &out, book->recipients.data, book->recipients.size / sizeof(recipient), a->limits);
    size_t clients = 0;
    if (status == H5READER_OK) {
        status = serve_all(a, book, &out, &clients);
    }
    *held_bytes =
        out.memory_bytes + book->words.capacity +
        book->first_entries[a->read_count] * sizeof(order_entry) +
        2 * clients * (sizeof(footprint) + sizeof(axis) + sizeof(reply_sink) + sizeof(cursor));
    return send_buffers_close(&out, status);
}
