#include "exchange/outbox.h"

enum { MOST_EARLY_PARTS = 8, LEAST_EARLY_BYTES = 65536 };

struct recipient {
    int rank;
    uint64_t capacity, used; /* of a message, as if it carried its values */
    uint64_t messages;
    message *filling; /* or NULL */
    record last;      /* may grow while the positions follow on */
    size_t last_offset;
    bool has_ended;
};

static int compare_ranks(const void *first, const void *second) {
    return *(const int *)first - *(const int *)second;
}

/* Into how many messages a recipient's share of the memory is cut. With two, one is filled while
 * the other travels. */
static uint64_t count_parts(const outbox *out, uint64_t share, uint64_t estimate) {
    if (!out->plan->job.settings->overlap) {
        return 1;
    }
    if (share < estimate || share > out->limits.most) {
        return 2;
    }
    return out->sends_early ? clamped(share / LEAST_EARLY_BYTES, 1, MOST_EARLY_PARTS) : 1;
}

h5reader_status outbox_open(outbox *out, const order_book *book) {
    reply_limits limits = out->limits;
    qsort(out->ranks, out->count, sizeof *out->ranks, compare_ranks);
    TRY(allocated(out->recipients = allocate(out->count, sizeof(recipient))));
    uint64_t asked = 0;
    for (size_t i = 0; i < out->count; i++) {
        asked += smaller(book->estimates[i], 2 * limits.most);
    }
    double granted = asked > limits.all ? (double)limits.all / (double)asked : 1;
    for (size_t i = 0; i < out->count; i++) {
        uint64_t estimate = book->estimates[i];
        uint64_t share = (uint64_t)((double)smaller(estimate, 2 * limits.most) * granted);
        uint64_t parts = count_parts(out, share, estimate);
        /* Each message but the first needs headers that the estimate lacks. */
        uint64_t capacity = reply_message_bytes(
            limits, smaller(divide_up(share, parts) + 3 * sizeof(record), share));
        out->recipients[i] = (recipient){out->ranks[i], .capacity = capacity};
        out->planned_bytes += parts * capacity;
        if (parts * capacity < estimate) {
            out->longest_split_reply = larger(out->longest_split_reply, estimate);
        }
    }
    return H5READER_OK;
}

static void take_lock(const outbox *out) {
    if (out->lock != NULL) {
        pthread_mutex_lock(out->lock);
    }
}

static void release_lock(const outbox *out) {
    if (out->lock != NULL) {
        pthread_mutex_unlock(out->lock);
    }
}

/* With nothing on its way, waiting would free nothing. */
bool outbox_has_room(const outbox *out) {
    return out->lock != NULL || send_queue_is_empty(&out->queue) ||
           (out->plan->job.settings->overlap && out->queue.held_bytes <= out->limits.all);
}

static h5reader_status send_farewells(outbox *out, bool *has_moved) {
    for (; out->is_closed && out->ended < out->count && send_queue_is_empty(&out->queue);
         out->ended++) {
        if (out->recipients == NULL || !out->recipients[out->ended].has_ended) {
            out->farewell.rank = out->ranks[out->ended];
            send_queue_add(&out->queue, &out->farewell);
            TRY(send_queue_advance(&out->queue, has_moved));
        }
    }
    return H5READER_OK;
}

h5reader_status outbox_advance(outbox *out, bool *has_moved) {
    take_lock(out);
    h5reader_status status = send_queue_advance(&out->queue, has_moved);
    status = status == H5READER_OK ? send_farewells(out, has_moved) : status;
    *has_moved |= out->puts > 0;
    out->puts = 0;
    release_lock(out);
    return status;
}

static void post(outbox *out, recipient *to) {
    if (to->rank != out->queue.via->rank) {
        meter_add(out->meter, STATISTIC(messages_sent), 1);
        meter_add(out->meter, STATISTIC(data_bytes_sent), to->used);
    }
    send_queue_add(&out->queue, to->filling);
    to->filling = NULL;
    to->used = 0;
    to->messages++;
}

static h5reader_status append(recipient *to, const void *bytes, uint64_t size) {
    return size > 0 ? buffer_append(&to->filling->contents, bytes, size) : H5READER_OK;
}

/* Starts a record, with room for at least `least` bytes of contents. */
static h5reader_status start_record(outbox *out, recipient *to, record r, uint64_t least) {
    if (to->filling != NULL && to->capacity - to->used < sizeof r + least) {
        post(out, to);
    }
    if (to->filling == NULL) {
        to->filling = send_queue_new(&out->queue, to->rank,
                                     out->plan->carries_values ? to->capacity : 0, to->capacity);
        TRY(allocated(to->filling));
        TRY(append(to, &(reply_mark){REPLY_GOES_ON}, sizeof(reply_mark)));
        to->used = sizeof(reply_mark);
    }
    to->last = r;
    to->last_offset = to->filling->contents.size;
    to->used += sizeof r;
    return append(to, &r, sizeof r);
}

static void extend_record(recipient *to, uint64_t count, uint64_t bytes) {
    to->used += bytes;
    to->last.count += count;
    memcpy((char *)to->filling->contents.data + to->last_offset, &to->last, sizeof(record));
}

static h5reader_status put_flattened(const reply_sink *s, uint64_t position,
                                     const unsigned char *element) {
    buffer *flat = &s->out->flattened;
    recipient *to = s->to;
    flat->size = 0;
    TRY(flatten_value(s->type, element, flat));
    for (size_t done = 0, bytes = 0; done < flat->size; done += bytes) {
        size_t left = flat->size - done;
        TRY(start_record(s->out, to, (record){s->read, s->part, RECORD_FRAGMENT, position, 0},
                         smaller(left, to->capacity - sizeof(reply_mark) - sizeof(record))));
        bytes = smaller(left, to->capacity - to->used);
        to->last.kind = bytes == left ? RECORD_LAST_FRAGMENT : RECORD_FRAGMENT;
        TRY(append(to, (unsigned char *)flat->data + done, bytes));
        extend_record(to, bytes, bytes);
    }
    return H5READER_OK;
}

static h5reader_status put_values(const reply_sink *s, uint64_t position, uint64_t count,
                                  const unsigned char *elements) {
    recipient *to = s->to;
    size_t size = s->type->bytes;
    size_t carried = carried_bytes(s->out->plan, s->type);
    for (uint64_t done = 0, part = 1; done < count; done += part) {
        const unsigned char *next = carried > 0 ? elements + done * size : NULL;
        if (s->type->info.holds_pointers && carried > 0) {
            TRY(put_flattened(s, position + done, next));
            continue;
        }
        bool follows = to->filling != NULL && to->last.kind == RECORD_VALUES &&
                       to->last.read == s->read && to->last.part == s->part &&
                       to->last.position + to->last.count == position + done;
        if (!follows || to->capacity - to->used < size) {
            TRY(start_record(s->out, to,
                             (record){s->read, s->part, RECORD_VALUES, position + done, 0}, size));
        }
        uint64_t room = to->capacity - to->used;
        part = (count - done) * size <= room ? count - done : room / size;
        TRY(append(to, next, part * carried));
        extend_record(to, part, part * size);
    }
    return H5READER_OK;
}

static h5reader_status put(sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements) {
    const reply_sink *s = (const reply_sink *)self;
    take_lock(s->out);
    s->out->puts++;
    h5reader_status status = put_values(s, s->first_position + position, count, elements);
    release_lock(s->out);
    return status;
}

static h5reader_status leave(sink *self, h5reader_range units) {
    const reply_sink *s = (const reply_sink *)self;
    record r = {s->read, s->part, RECORD_YOURS, units.begin, units.end - units.begin};
    take_lock(s->out);
    h5reader_status status = start_record(s->out, s->to, r, 0);
    release_lock(s->out);
    return status;
}

reply_sink reply_sink_for(outbox *out, const order_entry *entry, const value_type *type) {
    return (reply_sink){
        .base = {.put = put, .leave = leave, .needs_calling_thread = out->lock == NULL},
        .out = out,
        .to = &out->recipients[entry->recipient],
        .read = entry->read,
        .part = entry->part,
        .type = type};
}

void outbox_close(outbox *out, bool has_failed) {
    static reply_mark marks[] = {REPLY_ENDS, REPLY_HAS_FAILED};
    if (out->is_closed) {
        return;
    }
    out->is_closed = true;
    out->farewell.contents = (buffer){&marks[has_failed], sizeof *marks, 0};
    uint64_t rounds = 0;
    /* Servers start at different ranks, so that they do not all queue at the first. */
    for (size_t i = 0; out->recipients != NULL && i < out->count && !has_failed; i++) {
        recipient *to = &out->recipients[(i + (size_t)out->queue.via->rank) % out->count];
        to->has_ended = to->filling != NULL;
        if (to->has_ended) {
            memcpy(to->filling->contents.data, marks, sizeof *marks);
            post(out, to);
        }
        rounds = larger(rounds, to->messages);
    }
    meter_add(out->meter, STATISTIC(rounds), rounds);
}

void outbox_free(outbox *out) {
    for (size_t i = 0; out->recipients != NULL && i < out->count; i++) {
        send_queue_drop(&out->queue, out->recipients[i].filling);
    }
    send_queue_free(&out->queue);
    free(out->recipients);
    buffer_free(&out->flattened);
}
