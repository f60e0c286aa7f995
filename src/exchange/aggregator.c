#include "exchange/aggregator.h"

/* Datasets are read together, so that their requests overlap and merge, while they have no more
 * clients than this in all. A few always are, since they may be columns of the same records. */
enum { MOST_CLIENTS_AT_ONCE = 16384, COLUMNS_AT_ONCE = 16 };

static h5reader_status make_transfer(aggregator *a, const order_subject *subject, transfer *t) {
    const batch_plan *plan = a->out->plan;
    stored_dataset *d = subject->read.transfer.dataset;
    track_place place = subject->read.place;
    /* A short reply's records stay in the processor's cache anyway. This rank's own output stands
     * for its clients': a wrong guess costs only time. */
    *t = (transfer){.dataset = d,
                    .window = domain_of(&plan->domains, place, &d->geometry,
                                        (h5reader_range){a->number, a->number + 1}),
                    .footprints = a->footprints + a->client_count,
                    .sinks = a->sinks + a->client_count,
                    .client_count = subject->entry_count,
                    .record_bytes =
                        a->out->longest_split_reply > MIB ? subject->read.transfer.record_bytes : 0,
                    .used_bytes = subject->read.transfer.used_bytes,
                    .owns_gaps = place.is_in_file};
    for (size_t i = 0; i < subject->entry_count; i++) {
        size_t client = a->client_count++;
        reply_sink *reply = &a->replies[client];
        *reply = reply_sink_for(a->out, &subject->entries[i], d->type);
        reply->base.leave = a->leaves_pieces ? reply->base.leave : NULL;
        a->sinks[client] = &reply->base;
        TRY(entry_footprint(&subject->entries[i], &d->geometry, &a->footprints[client],
                            &reply->first_position));
    }
    return H5READER_OK;
}

static h5reader_status start_stream(aggregator *a) {
    const order_subject *subjects = a->book->subjects + a->next_subject;
    size_t count = 0;
    size_t clients = 0;
    for (; a->next_subject < a->book->subject_count; a->next_subject++) {
        size_t fewest = subjects[count].read.transfer.record_bytes > 0 ? COLUMNS_AT_ONCE : 1;
        if (count >= fewest && clients + subjects[count].entry_count > MOST_CLIENTS_AT_ONCE) {
            break;
        }
        clients += subjects[count++].entry_count;
    }
    a->held_bytes = larger(
        a->held_bytes,
        2 * clients * (sizeof(footprint) + sizeof(axis) + sizeof(reply_sink) + sizeof(cursor)));
    TRY(allocated(a->transfers = allocate(count, sizeof(transfer))));
    TRY(allocated(a->footprints = allocate(clients, sizeof(footprint))));
    TRY(allocated(a->replies = allocate(clients, sizeof(reply_sink))));
    TRY(allocated((void *)(a->sinks = allocate(clients, sizeof(sink *)))));
    for (size_t i = 0; i < count; i++) {
        TRY(make_transfer(a, &subjects[i], &a->transfers[i]));
    }
    return stream_start(&a->setup, a->transfers, count, &a->stream);
}

static h5reader_status finish_stream(aggregator *a, h5reader_status status) {
    status = stream_finish(a->stream, status);
    for (size_t i = 0; i < a->client_count; i++) {
        footprint_free(&a->footprints[i]);
    }
    free(a->transfers);
    free(a->footprints);
    free(a->replies);
    free((void *)a->sinks);
    a->stream = NULL;
    a->transfers = NULL;
    a->footprints = NULL;
    a->replies = NULL;
    a->sinks = NULL;
    a->client_count = 0;
    return status;
}

h5reader_status aggregator_advance(aggregator *a, bool *is_done) {
    *is_done = false;
    while (a->stream != NULL || a->next_subject < a->book->subject_count) {
        h5reader_status status = a->stream == NULL ? start_stream(a) : H5READER_OK;
        if (status == H5READER_OK && !stream_progress(a->stream)) {
            return H5READER_OK;
        }
        TRY(finish_stream(a, status));
    }
    *is_done = true;
    return H5READER_OK;
}

void aggregator_stop(aggregator *a, h5reader_status status) {
    (void)finish_stream(a, status);
}
