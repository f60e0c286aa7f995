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

/* A quarter of buffer_size holds requests, three eighths the replies being sent, and an eighth the
 * one being received. The last quarter is for the delivery that takes the replies over their limit.
 * A relay's delivery is one message, which it may pass on to every rank that it serves. */
reply_limits reply_limits_for(const batch_plan *plan, const exchange_route *way, size_t level) {
    uint64_t eighth = plan->job.rules->buffer_size / way->level_count / 8;
    uint64_t least =
        sizeof(reply_mark) + sizeof(record) + larger(plan->largest_element, SMALLEST_CONTENTS);
    uint64_t most = level > 0 ? 2 * eighth / larger(way->levels[level - 1].fan, 2) : eighth;
    return (reply_limits){least, clamped(most, least, GIB), 3 * eighth};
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
    size_t value_bytes;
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
            m->values += count * m->value_bytes;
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

static h5reader_status take_records(inbox *in, int source, unsigned char *reply, size_t bytes) {
    member_list waiting;
    waiting.count = 0;
    for (const unsigned char *end = reply + bytes; reply < end;) {
        record r;
        memcpy(&r, reply, sizeof r);
        reply += sizeof r;
        const transfer *read = &in->reads[r.read].transfer;
        h5reader_range span = {r.position, r.position + r.count};
        if (r.kind == RECORD_VALUES) {
            size_t value_bytes = carried_bytes(in->plan, read->dataset->type);
            TRY(take_values(&waiting, (member){read->dataset, value_bytes, read->sinks[r.part],
                                               span.begin, span.end, reply}));
            reply += r.count * value_bytes;
        } else if (r.kind == RECORD_YOURS) {
            own_span own = {(uint64_t)r.read << 32 | r.part, span};
            TRY(buffer_append(&in->own_spans, &own, sizeof own));
        } else {
            TRY(stored_blame(read->dataset, take_fragment(in, source, &r, reply)));
            reply += r.count;
        }
    }
    return fill_records(&waiting);
}

h5reader_status inbox_take(inbox *in, int source, unsigned char *reply, size_t bytes) {
    size_t outer = meter_enter(in->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status =
        take_records(in, source, reply + sizeof(reply_mark), bytes - sizeof(reply_mark));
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

h5reader_status inbox_list_own(inbox *in, size_t read_count, buffer *transfers) {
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
        transfer t = in->reads[own.read_and_part >> 32].transfer;
        size_t part = (uint32_t)own.read_and_part;
        t.window = own.units;
        t.footprints += part;
        t.sinks += part;
        t.client_count = 1;
        t.record_bytes = 0;
        TRY(buffer_append(transfers, &t, sizeof t));
    }
    for (size_t i = 0; i < read_count; i++) {
        if (in->reads[i].is_local) {
            TRY(buffer_append(transfers, &in->reads[i].transfer, sizeof(transfer)));
        }
    }
    return H5READER_OK;
}

void inbox_free(inbox *in) {
    for (size_t i = 0; i < in->unfinished.size / sizeof(unfinished_element); i++) {
        buffer_free(&((unfinished_element *)in->unfinished.data)[i].bytes);
    }
    buffer_free(&in->unfinished);
    buffer_free(&in->own_spans);
}
