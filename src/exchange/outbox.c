#include "exchange/outbox.h"

enum { MOST_SLABS = 8, LEAST_EARLY_BYTES = 65536 };

struct tray {
    int rank;
    uint64_t offset, capacity; /* of its first slab in the memory, and of each slab */
    unsigned slab_count, slab;
    uint64_t tickets[MOST_SLABS];
    uint64_t used, messages;
    record last; /* may grow while the positions follow on */
    uint64_t last_offset;
};

static tray size_tray(const outbox *out, client c, reply_limits limits, double part) {
    tray t = {.rank = c.rank, .slab_count = 1};
    uint64_t share = (uint64_t)((double)smaller(c.reply_bytes, 2 * limits.most) * part);
    if (out->post->overlap && (share < c.reply_bytes || share > limits.most)) {
        t.slab_count = 2;
    } else if (out->post->overlap && out->sends_early) {
        t.slab_count = (unsigned)clamped(share / LEAST_EARLY_BYTES, 1, MOST_SLABS);
    }
    /* Each message but the first needs a record header that the estimate lacks. */
    t.capacity = reply_message_bytes(
        limits, smaller(divide_up(share, t.slab_count) + 2 * sizeof(record), share));
    return t;
}

h5reader_status outbox_open(outbox *out, const client *clients, size_t count, reply_limits limits) {
    out->trays = allocate(count, sizeof(tray));
    TRY(allocated(out->trays));
    uint64_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        asked += smaller(clients[i].reply_bytes, 2 * limits.most);
    }
    double part = asked > limits.all ? (double)limits.all / (double)asked : 1;
    for (size_t i = 0; i < count; i++) {
        out->trays[i] = size_tray(out, clients[i], limits, part);
        if (out->trays[i].slab_count * out->trays[i].capacity < clients[i].reply_bytes) {
            out->longest_split_reply = larger(out->longest_split_reply, clients[i].reply_bytes);
        }
        out->trays[i].offset = out->memory_bytes;
        out->memory_bytes += out->trays[i].slab_count * out->trays[i].capacity;
    }
    out->client_count = count;
    if (out->post->note_own != NULL) {
        return H5READER_OK;
    }
    out->memory = allocate(out->memory_bytes, 1);
    return allocated(out->memory);
}

/* NULL in a dry run. */
static unsigned char *slab_of(const outbox *out, const tray *t) {
    return out->memory != NULL ? out->memory + t->offset + t->slab * t->capacity : NULL;
}

static void store(const outbox *out, const tray *t, uint64_t offset, const void *bytes,
                  size_t size) {
    if (out->memory != NULL && bytes != NULL) {
        memcpy(slab_of(out, t) + offset, bytes, size);
    }
}

static h5reader_status send_slab(outbox *out, tray *t) {
    const post *p = out->post;
    size_t bytes = t->used;
    if (bytes == 0) {
        return H5READER_OK;
    }
    t->used = 0;
    t->messages++;
    meter_add(out->meter, STATISTIC(messages_sent), t->rank != p->rank);
    meter_add(out->meter, STATISTIC(data_bytes_sent), t->rank != p->rank ? bytes : 0);
    return p->send(p->context, t->rank, slab_of(out, t), bytes, &t->tickets[t->slab]);
}

static h5reader_status make_room(outbox *out, tray *t, uint64_t bytes) {
    if (t->capacity - t->used >= bytes) {
        return H5READER_OK;
    }
    size_t outer = meter_enter(out->meter, STATISTIC(exchange_nanoseconds));
    h5reader_status status = send_slab(out, t);
    t->slab = (t->slab + 1) % t->slab_count;
    if (status == H5READER_OK) {
        status = out->post->wait(out->post->context, t->tickets[t->slab]);
    }
    meter_leave(out->meter, outer);
    return status;
}

/* Starts a record, with room for at least `least` bytes of contents. */
static h5reader_status start_record(outbox *out, tray *t, record r, uint64_t least) {
    TRY(make_room(out, t, sizeof r + least));
    t->last = r;
    t->last_offset = t->used;
    t->used += sizeof r;
    store(out, t, t->last_offset, &t->last, sizeof(record));
    return H5READER_OK;
}

static void extend_record(outbox *out, tray *t, uint64_t count, const void *contents,
                          uint64_t bytes) {
    store(out, t, t->used, contents, bytes);
    t->used += bytes;
    t->last.count += count;
    store(out, t, t->last_offset, &t->last, sizeof(record));
}

static h5reader_status put_flattened(const reply_sink *s, uint64_t position,
                                     const unsigned char *element) {
    outbox *out = s->outbox;
    tray *t = &out->trays[s->client];
    out->flattened.size = 0;
    TRY(flatten_value(s->type, element, &out->flattened));
    for (size_t done = 0, bytes = 0; done < out->flattened.size; done += bytes) {
        size_t left = out->flattened.size - done;
        TRY(start_record(out, t, (record){(uint32_t)s->read, RECORD_FRAGMENT, position, 0},
                         smaller(left, t->capacity - sizeof(record))));
        bytes = smaller(left, t->capacity - t->used);
        t->last.kind = bytes == left ? RECORD_LAST_FRAGMENT : RECORD_FRAGMENT;
        extend_record(out, t, bytes, (unsigned char *)out->flattened.data + done, bytes);
    }
    return H5READER_OK;
}

h5reader_status reply_sink_put(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    const reply_sink *s = (const reply_sink *)self;
    outbox *out = s->outbox;
    tray *t = &out->trays[s->client];
    size_t size = s->type->bytes;
    position += s->first_position;
    for (uint64_t done = 0, part = 1; done < count; done += part) {
        const unsigned char *next = elements != NULL ? elements + done * size : NULL;
        if (s->type->info.holds_pointers && next != NULL) {
            TRY(put_flattened(s, position + done, next));
            continue;
        }
        bool follows = t->used > 0 && t->last.kind == RECORD_VALUES && t->last.read == s->read &&
                       t->last.position + t->last.count == position + done;
        if (!follows || t->capacity - t->used < size) {
            TRY(start_record(out, t, (record){(uint32_t)s->read, RECORD_VALUES, position + done, 0},
                             size));
        }
        uint64_t room = t->capacity - t->used;
        part = (count - done) * size <= room ? count - done : room / size;
        extend_record(out, t, part, next, part * size);
    }
    return H5READER_OK;
}

h5reader_status reply_sink_leave(sink *self, h5reader_range units) {
    const reply_sink *s = (const reply_sink *)self;
    const post *p = s->outbox->post;
    tray *t = &s->outbox->trays[s->client];
    record r = {(uint32_t)s->read, RECORD_YOURS, units.begin, units.end - units.begin};
    TRY(start_record(s->outbox, t, r, 0));
    return p->note_own != NULL ? p->note_own(p->context, t->rank, s->read, units) : H5READER_OK;
}

h5reader_status outbox_close(outbox *out, h5reader_status status) {
    const post *p = out->post;
    size_t outer = meter_enter(out->meter, STATISTIC(exchange_nanoseconds));
    uint64_t rounds = 0;
    for (size_t i = 0; i < out->client_count && status == H5READER_OK; i++) {
        tray *t = &out->trays[(i + (size_t)p->rank) % out->client_count];
        status = send_slab(out, t);
        rounds = larger(rounds, t->messages);
    }
    meter_add(out->meter, STATISTIC(rounds), rounds);
    failure first = {0};
    failure_keep_first(&first, status);
    for (size_t i = 0; i < out->client_count; i++) {
        for (unsigned slab = 0; slab < out->trays[i].slab_count; slab++) {
            failure_keep_first(&first, p->wait(p->context, out->trays[i].tickets[slab]));
        }
    }
    meter_leave(out->meter, outer);
    free(out->trays);
    free(out->memory);
    buffer_free(&out->flattened);
    return failure_raise(&first);
}
