#include "exchange/send_buffers.h"

enum { MOST_SEGMENTS = 8, LEAST_EARLY_BYTES = 65536 };

struct send_buffer {
    int rank;
    uint64_t offset, capacity; /* of its first segment in the memory, and of each segment */
    unsigned segment_count, segment;
    uint64_t tickets[MOST_SEGMENTS];
    uint64_t used, messages;
    record last; /* may grow while the positions follow on */
    uint64_t last_offset;
};

static send_buffer size_buffer(const send_buffers *out, recipient c, reply_limits limits,
                               double part) {
    send_buffer b = {.rank = c.rank, .segment_count = 1};
    uint64_t share = (uint64_t)((double)smaller(c.reply_bytes, 2 * limits.most) * part);
    if (out->overlap && (share < c.reply_bytes || share > limits.most)) {
        b.segment_count = 2;
    } else if (out->overlap && out->sends_early) {
        b.segment_count = (unsigned)clamped(share / LEAST_EARLY_BYTES, 1, MOST_SEGMENTS);
    }
    /* Each message but the first needs a record header that the estimate lacks. */
    b.capacity = reply_message_bytes(
        limits, smaller(divide_up(share, b.segment_count) + 2 * sizeof(record), share));
    return b;
}

h5reader_status send_buffers_open(send_buffers *out, const recipient *recipients, size_t count,
                                  reply_limits limits) {
    out->buffers = allocate(count, sizeof(send_buffer));
    TRY(allocated(out->buffers));
    uint64_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        asked += smaller(recipients[i].reply_bytes, 2 * limits.most);
    }
    double part = asked > limits.all ? (double)limits.all / (double)asked : 1;
    for (size_t i = 0; i < count; i++) {
        out->buffers[i] = size_buffer(out, recipients[i], limits, part);
        if (out->buffers[i].segment_count * out->buffers[i].capacity < recipients[i].reply_bytes) {
            out->longest_split_reply = larger(out->longest_split_reply, recipients[i].reply_bytes);
        }
        out->buffers[i].offset = out->memory_bytes;
        out->memory_bytes += out->buffers[i].segment_count * out->buffers[i].capacity;
    }
    out->count = count;
    return out->memory != NULL ? allocated(buffer_scratch(out->memory, out->memory_bytes))
                               : H5READER_OK;
}

static unsigned char *segment_of(const send_buffers *out, const send_buffer *b) {
    return out->memory != NULL
               ? (unsigned char *)out->memory->data + b->offset + b->segment * b->capacity
               : NULL;
}

static void store(const send_buffers *out, const send_buffer *b, uint64_t offset, const void *bytes,
                  size_t size) {
    if (bytes != NULL && out->memory != NULL) {
        memcpy(segment_of(out, b) + offset, bytes, size);
    }
}

static h5reader_status send_segment(send_buffers *out, send_buffer *b) {
    const sender *p = out->sender;
    size_t bytes = b->used;
    if (bytes == 0) {
        return H5READER_OK;
    }
    b->used = 0;
    b->messages++;
    meter_add(out->sender->meter, STATISTIC(messages_sent), b->rank != p->rank);
    meter_add(out->sender->meter, STATISTIC(data_bytes_sent), b->rank != p->rank ? bytes : 0);
    return p->send(p, b->rank, segment_of(out, b), bytes, &b->tickets[b->segment]);
}

static h5reader_status make_room(send_buffers *out, send_buffer *b, uint64_t bytes) {
    if (b->capacity - b->used >= bytes) {
        return H5READER_OK;
    }
    size_t outer = meter_enter(out->sender->meter, STATISTIC(exchange_nanoseconds));
    h5reader_status status = send_segment(out, b);
    b->segment = (b->segment + 1) % b->segment_count;
    if (status == H5READER_OK) {
        status = out->sender->wait(out->sender->context, b->tickets[b->segment]);
    }
    meter_leave(out->sender->meter, outer);
    return status;
}

/* Starts a record, with room for at least `least` bytes of contents. */
static h5reader_status start_record(send_buffers *out, send_buffer *b, record r, uint64_t least) {
    TRY(make_room(out, b, sizeof r + least));
    b->last = r;
    b->last_offset = b->used;
    b->used += sizeof r;
    store(out, b, b->last_offset, &b->last, sizeof(record));
    return H5READER_OK;
}

static void extend_record(send_buffers *out, send_buffer *b, uint64_t count, const void *contents,
                          uint64_t bytes) {
    store(out, b, b->used, contents, bytes);
    b->used += bytes;
    b->last.count += count;
    store(out, b, b->last_offset, &b->last, sizeof(record));
}

static h5reader_status put_flattened(const reply_sink *s, uint64_t position,
                                     const unsigned char *element) {
    send_buffers *out = s->buffers;
    send_buffer *b = &out->buffers[s->recipient];
    out->flattened.size = 0;
    TRY(flatten_value(s->type, element, &out->flattened));
    for (size_t done = 0, bytes = 0; done < out->flattened.size; done += bytes) {
        size_t left = out->flattened.size - done;
        TRY(start_record(out, b, (record){s->read, s->part, RECORD_FRAGMENT, position, 0},
                         smaller(left, b->capacity - sizeof(record))));
        bytes = smaller(left, b->capacity - b->used);
        b->last.kind = bytes == left ? RECORD_LAST_FRAGMENT : RECORD_FRAGMENT;
        extend_record(out, b, bytes, (unsigned char *)out->flattened.data + done, bytes);
    }
    return H5READER_OK;
}

static h5reader_status put(sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements) {
    const reply_sink *s = (const reply_sink *)self;
    send_buffers *out = s->buffers;
    send_buffer *b = &out->buffers[s->recipient];
    size_t size = s->type->bytes;
    position += s->first_position;
    for (uint64_t done = 0, part = 1; done < count; done += part) {
        const unsigned char *next = elements != NULL ? elements + done * size : NULL;
        if (s->type->info.holds_pointers && next != NULL) {
            TRY(put_flattened(s, position + done, next));
            continue;
        }
        bool follows = b->used > 0 && b->last.kind == RECORD_VALUES && b->last.read == s->read &&
                       b->last.part == s->part &&
                       b->last.position + b->last.count == position + done;
        if (!follows || b->capacity - b->used < size) {
            TRY(start_record(out, b, (record){s->read, s->part, RECORD_VALUES, position + done, 0},
                             size));
        }
        uint64_t room = b->capacity - b->used;
        part = (count - done) * size <= room ? count - done : room / size;
        extend_record(out, b, part, next, part * size);
    }
    return H5READER_OK;
}

static h5reader_status leave(sink *self, h5reader_range units) {
    const reply_sink *s = (const reply_sink *)self;
    send_buffer *b = &s->buffers->buffers[s->recipient];
    record r = {s->read, s->part, RECORD_YOURS, units.begin, units.end - units.begin};
    return start_record(s->buffers, b, r, 0);
}

reply_sink reply_sink_for(send_buffers *out, const order_entry *entry, size_t read,
                          const value_type *type) {
    return (reply_sink){.base = {.put = put, .leave = leave, .needs_calling_thread = true},
                        .buffers = out,
                        .recipient = entry->recipient,
                        .read = (uint32_t)read,
                        .part = entry->part,
                        .type = type};
}

h5reader_status send_buffers_close(send_buffers *out, h5reader_status status) {
    const sender *p = out->sender;
    size_t outer = meter_enter(out->sender->meter, STATISTIC(exchange_nanoseconds));
    uint64_t rounds = 0;
    for (size_t i = 0; i < out->count && status == H5READER_OK; i++) {
        send_buffer *b = &out->buffers[(i + (size_t)p->rank) % out->count];
        status = send_segment(out, b);
        rounds = larger(rounds, b->messages);
    }
    meter_add(out->sender->meter, STATISTIC(rounds), rounds);
    failure first = {0};
    failure_keep_first(&first, status);
    for (size_t i = 0; i < out->count; i++) {
        for (unsigned segment = 0; segment < out->buffers[i].segment_count; segment++) {
            failure_keep_first(&first, p->wait(p->context, out->buffers[i].tickets[segment]));
        }
    }
    meter_leave(out->sender->meter, outer);
    free(out->buffers);
    buffer_free(&out->flattened);
    return failure_raise(&first);
}
