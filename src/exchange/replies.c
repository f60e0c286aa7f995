#include "exchange/replies.h"

enum { SMALLEST_CONTENTS = 256 };

typedef struct {
    size_t read;
    h5reader_range units;
} own_span;

reply_limits reply_limits_for(wanted_read *const *reads, size_t count, const policy *rules) {
    uint64_t contents = SMALLEST_CONTENTS;
    for (size_t i = 0; i < count; i++) {
        contents = larger(contents, reads[i]->dataset->geometry.element_bytes);
    }
    uint64_t least = sizeof(record) + contents;
    return (reply_limits){least, clamped(rules->buffer_size / 4, least, GIB),
                          rules->buffer_size / 2};
}

static h5reader_status take_fragment(inbox *in, int aggregator, const record *r,
                                     unsigned char *contents) {
    if (in->fragments == NULL) {
        in->fragments = allocate_zeroed(in->aggregator_count, sizeof(buffer));
        TRY(allocated(in->fragments));
    }
    buffer *earlier = &in->fragments[aggregator];
    if (r->kind == RECORD_FRAGMENT || earlier->size > 0) {
        TRY(buffer_append(earlier, contents, r->count));
        contents = earlier->data;
    }
    if (r->kind == RECORD_FRAGMENT) {
        return H5READER_OK;
    }
    const wanted_read *read = in->reads[r->read];
    earlier->size = 0;
    relink_value(read->dataset->type, contents);
    return sink_put(read->sink, r->position, 1, contents);
}

h5reader_status inbox_take(inbox *in, int aggregator, unsigned char *message, size_t bytes) {
    size_t outer = meter_enter(in->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = H5READER_OK;
    for (const unsigned char *end = message + bytes; message < end && status == H5READER_OK;) {
        record r;
        memcpy(&r, message, sizeof r);
        message += sizeof r;
        const wanted_read *read = in->reads[r.read];
        if (r.kind == RECORD_VALUES) {
            status = sink_put(read->sink, r.position, r.count, message);
            message += r.count * read->dataset->geometry.element_bytes;
        } else if (r.kind == RECORD_YOURS) {
            status = inbox_note_own(in, r.read, (h5reader_range){r.position, r.position + r.count});
        } else {
            status = take_fragment(in, aggregator, &r, message);
            message += r.count;
        }
        status = stored_blame(read->dataset, status);
    }
    meter_leave(in->meter, outer);
    return status;
}

h5reader_status inbox_note_own(inbox *in, size_t read, h5reader_range units) {
    own_span span = {read, units};
    return buffer_append(&in->own_spans, &span, sizeof span);
}

static int compare_spans(const void *first, const void *second) {
    const own_span *a = first;
    const own_span *b = second;
    if (a->read != b->read) {
        return a->read < b->read ? -1 : 1;
    }
    return (a->units.begin > b->units.begin) - (a->units.begin < b->units.begin);
}

h5reader_status inbox_read_own(inbox *in, transfer setting) {
    own_span *spans = in->own_spans.data;
    size_t count = in->own_spans.size / sizeof *spans;
    if (count > 0) {
        qsort(spans, count, sizeof *spans, compare_spans);
    }
    for (size_t i = 0; i < count;) {
        size_t read = spans[i].read;
        setting.window = spans[i].units;
        /* A piece that crosses domains comes in parts. */
        for (i++; i < count && spans[i].read == read && spans[i].units.begin == setting.window.end;
             i++) {
            setting.window.end = spans[i].units.end;
        }
        TRY(transfer_own(in->reads[read], setting));
    }
    return H5READER_OK;
}

void inbox_free(inbox *in) {
    for (size_t i = 0; in->fragments != NULL && i < in->aggregator_count; i++) {
        buffer_free(&in->fragments[i]);
    }
    free(in->fragments);
    buffer_free(&in->own_spans);
}
