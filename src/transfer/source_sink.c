#include "transfer/source_sink.h"

/* `elements` is NULL in a dry run. */
static h5reader_status place(const source_sink *s, uint64_t position, uint64_t count,
                             const unsigned char *elements) {
    sink *outer = s->outer;
    size_t bytes = s->to->bytes;
    for (uint64_t done = 0; done < count;) {
        stride runs = region_stride_at(s->placement, position + done, count - done);
        size_t run_bytes = runs.length * bytes;
        const unsigned char *from = elements != NULL ? elements + done * bytes : NULL;
        done += runs.count * runs.length;
        if (from != NULL && outer->direct != NULL) {
            unsigned char *to = outer->direct + runs.first * bytes;
            copy_values((value_run){from, run_bytes, to, runs.step * bytes, runs.count}, run_bytes);
            continue;
        }
        for (uint64_t i = 0; i < runs.count; i++) {
            TRY(outer->put(outer, runs.first + i * runs.step, runs.length,
                           from != NULL ? from + i * run_bytes : NULL));
        }
    }
    return H5READER_OK;
}

static h5reader_status convert_and_place(const source_sink *s, uint64_t position, uint64_t count,
                                         const unsigned char *elements) {
    _Alignas(16) unsigned char converted[LARGEST_CONVERTED_ELEMENT];
    h5reader_type target = s->conversion == SOURCE_TO_NATIVE ? H5READER_NATIVE : s->to->info.type;
    for (uint64_t done = 0, length = 0; done < count; done += length) {
        length = smaller(count - done, sizeof converted / s->to->bytes);
        if (target == H5READER_NATIVE) {
            memset(converted, 0, length * s->to->bytes); /* the padding of a compound */
        }
        value_run run = {elements + done * s->from->bytes, s->from->bytes, converted, s->to->bytes,
                         length};
        size_t failed = 0;
        TRY(convert_values(s->from, target, run, &failed));
        TRY(place(s, position + done, length, converted));
    }
    return H5READER_OK;
}

static h5reader_status put(sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements) {
    const source_sink *s = (const source_sink *)self;
    return s->conversion == SOURCE_AS_IS || elements == NULL
               ? place(s, position, count, elements)
               : convert_and_place(s, position, count, elements);
}

void source_sink_start(source_sink *s, sink *outer, const region *placement,
                       const open_source *source, const value_type *to) {
    *s = (source_sink){.base = {.put = put, .needs_calling_thread = outer->needs_calling_thread},
                       .outer = outer,
                       .placement = placement,
                       .from = source != NULL ? source->stored.type : to,
                       .to = to,
                       .conversion = source != NULL ? source->conversion : SOURCE_AS_IS};
    uint64_t size = region_size(placement);
    stride first = region_stride_at(placement, 0, size);
    if (s->conversion == SOURCE_AS_IS && first.length == size) {
        s->base.takes_stored_form = outer->takes_stored_form;
        s->base.direct = outer->direct != NULL ? outer->direct + first.first * to->bytes : NULL;
    }
}
