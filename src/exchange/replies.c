#include "exchange/replies.h"

enum { SMALLEST_CONTENTS = 256, MOST_MEMBERS = 64, TILE_BYTES = 24576 };

typedef struct {
    uint64_t read_and_part;
    h5reader_range units;
} own_span;

typedef struct {
    int source;
    buffer bytes;
} unfinished_element;

reply_limits reply_limits_for(const local_read *reads, size_t count, uint64_t buffer_size) {
    uint64_t contents = SMALLEST_CONTENTS;
    for (size_t i = 0; i < count; i++) {
        contents = larger(contents, reads[i].transfer.dataset->geometry.element_bytes);
    }
    uint64_t least = sizeof(record) + contents;
    return (reply_limits){least, clamped(buffer_size / 4, least, GIB), buffer_size / 2};
}

static h5reader_status take_element(const inbox *in, const record *r, unsigned char *flattened) {
    const transfer *t = &in->reads[r->read].transfer;
    relink_value(t->dataset->type, flattened);
    return sink_put(t->sinks[r->part], r->position, 1, flattened);
}

static h5reader_status take_fragment(inbox *in, int source, const record *r,
                                     unsigned char *contents) {
    size_t count = in->unfinished.size / sizeof(unfinished_element);
    size_t i = 0;
    while (i < count && ((unfinished_element *)in->unfinished.data)[i].source != source) {
        i++;
    }
    if (i == count && r->kind == RECORD_LAST_FRAGMENT) {
        return take_element(in, r, contents);
    }
    if (i == count) {
        TRY(buffer_append(&in->unfinished, &(unfinished_element){.source = source},
                          sizeof(unfinished_element)));
    }
    unfinished_element *all = in->unfinished.data;
    TRY(buffer_append(&all[i].bytes, contents, r->count));
    if (r->kind == RECORD_FRAGMENT) {
        return H5READER_OK;
    }
    h5reader_status status = take_element(in, r, all[i].bytes.data);
    buffer_free(&all[i].bytes);
    in->unfinished.size -= sizeof *all;
    all[i] = all[in->unfinished.size / sizeof *all];
    return status;
}

/* Values that wait to go into one member of the caller's records. */
typedef struct {
    const stored_dataset *dataset;
    sink *sink;
    uint64_t position, end;
    const unsigned char *values;
} member;

typedef struct {
    member members[MOST_MEMBERS];
    size_t count;
} member_list;

/* Column by column, each value would fetch its record's cache line again. So all the members of a
 * few records are filled before the next records are touched. */
static h5reader_status fill_records(member_list *list) {
    while (list->count > 0) {
        const member *first = list->members;
        for (size_t i = 1; i < list->count; i++) {
            first = list->members[i].position < first->position ? &list->members[i] : first;
        }
        uint64_t tile_end = first->position + larger(TILE_BYTES / first->sink->record_bytes, 64);
        for (size_t i = list->count; i-- > 0;) {
            member *m = &list->members[i];
            uint64_t count = clamped(tile_end, m->position, m->end) - m->position;
            if (count > 0) {
                TRY(stored_blame(m->dataset, sink_put(m->sink, m->position, count, m->values)));
            }
            m->position += count;
            m->values += count * m->dataset->geometry.element_bytes;
            if (m->position == m->end) {
                *m = list->members[--list->count];
            }
        }
    }
    return H5READER_OK;
}

static h5reader_status take_values(member_list *waiting, member values) {
    uint64_t count = values.end - values.position;
    if (values.sink->record_bytes == 0 || count < 64) {
        return stored_blame(values.dataset,
                            sink_put(values.sink, values.position, count, values.values));
    }
    waiting->members[waiting->count++] = values;
    return waiting->count == MOST_MEMBERS ? fill_records(waiting) : H5READER_OK;
}

static h5reader_status take_records(inbox *in, int source, unsigned char *message, size_t bytes) {
    member_list waiting;
    waiting.count = 0;
    for (const unsigned char *end = message + bytes; message < end;) {
        record r;
        memcpy(&r, message, sizeof r);
        message += sizeof r;
        const transfer *read = &in->reads[r.read].transfer;
        h5reader_range span = {r.position, r.position + r.count};
        if (r.kind == RECORD_VALUES) {
            TRY(take_values(&waiting, (member){read->dataset, read->sinks[r.part], span.begin,
                                               span.end, message}));
            message += r.count * read->dataset->geometry.element_bytes;
        } else if (r.kind == RECORD_YOURS) {
            own_span own = {(uint64_t)r.read << 32 | r.part, span};
            TRY(buffer_append(&in->own_spans, &own, sizeof own));
        } else {
            TRY(stored_blame(read->dataset, take_fragment(in, source, &r, message)));
            message += r.count;
        }
    }
    return fill_records(&waiting);
}

h5reader_status inbox_take(inbox *in, int source, unsigned char *message, size_t bytes) {
    size_t outer = meter_enter(in->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = take_records(in, source, message, bytes);
    meter_leave(in->meter, outer);
    return status;
}

static int compare_spans(const void *first, const void *second) {
    const own_span *a = first;
    const own_span *b = second;
    if (a->read_and_part != b->read_and_part) {
        return a->read_and_part < b->read_and_part ? -1 : 1;
    }
    return (a->units.begin > b->units.begin) - (a->units.begin < b->units.begin);
}

static h5reader_status list_own_transfers(inbox *in, size_t read_count, buffer *transfers) {
    own_span *spans = in->own_spans.data;
    size_t count = in->own_spans.size / sizeof *spans;
    if (count > 0) {
        qsort(spans, count, sizeof *spans, compare_spans);
    }
    for (size_t i = 0; i < count;) {
        own_span own = spans[i];
        /* A piece that crosses domains comes in parts. */
        for (i++; i < count && spans[i].read_and_part == own.read_and_part &&
                  spans[i].units.begin == own.units.end;
             i++) {
            own.units.end = spans[i].units.end;
        }
        const transfer *whole = &in->reads[own.read_and_part >> 32].transfer;
        size_t part = (uint32_t)own.read_and_part;
        transfer t = {whole->dataset, own.units, whole->footprints + part, whole->sinks + part, 1};
        TRY(buffer_append(transfers, &t, sizeof t));
    }
    for (size_t i = 0; i < read_count; i++) {
        if (!needs_aggregators(&in->reads[i].transfer)) {
            TRY(buffer_append(transfers, &in->reads[i].transfer, sizeof(transfer)));
        }
    }
    return H5READER_OK;
}

h5reader_status inbox_read_own(inbox *in, size_t read_count, consumer *c, const policy *rules) {
    buffer transfers = {0};
    h5reader_status status = list_own_transfers(in, read_count, &transfers);
    if (status == H5READER_OK && transfers.size > 0) {
        status = stream_transfers(c, rules, transfers.data, transfers.size / sizeof(transfer));
    }
    buffer_free(&transfers);
    return status;
}

void inbox_free(inbox *in) {
    for (size_t i = 0; i < in->unfinished.size / sizeof(unfinished_element); i++) {
        buffer_free(&((unfinished_element *)in->unfinished.data)[i].bytes);
    }
    buffer_free(&in->unfinished);
    buffer_free(&in->own_spans);
}
