#include "decode/filters.h"

#include "codec/built_in.h"

h5reader_status pipeline_add(pipeline *filters, int filter_id, const unsigned *parameters,
                             size_t parameter_count, bool *has_codec) {
    const codec_entry *codec = codec_for_filter(filter_id);
    h5reader_codec_ability ability =
        codec != NULL ? H5READER_CODEC_DECODES_WHOLE : H5READER_CODEC_DECLINES;
    if (codec != NULL && codec->table.examine != NULL) {
        ability = codec->table.examine(codec->context, parameters, parameter_count);
    }
    unsigned *copy = allocate(parameter_count, sizeof *copy);
    TRY(allocated(copy));
    memcpy(copy, parameters, parameter_count * sizeof *copy);
    *has_codec = ability != H5READER_CODEC_DECLINES;

    /* Blocks can be left out only if what is decoded after them keeps bytes apart. */
    bool is_innermost =
        filters->count == 0 || (filters->count == 1 && filters->starts_with_shuffle);
    filters->has_blocks |= is_innermost && ability >= H5READER_CODEC_DECODES_BLOCKS;
    filters->fetches_blocks = filters->count == 0 && ability == H5READER_CODEC_FETCHES_BLOCKS;
    filters->starts_with_shuffle |=
        filters->count == 0 && codec != NULL && codec->table.decode == shuffle_codec.decode;
    filters->steps[filters->count++] =
        (filter_step){*has_codec ? codec : NULL, copy, parameter_count};
    return H5READER_OK;
}

void pipeline_free(pipeline *filters) {
    for (size_t i = 0; i < filters->count; i++) {
        free(filters->steps[i].parameters);
    }
    filters->count = 0;
}

/* A job, with what its functions need. */
typedef struct {
    h5reader_decoding base;
    const stored_chunk *chunk;
    const chunk_demand *demand; /* NULL if all of this step's output is wanted */
    bool is_shuffled;           /* the output is the planes of the shuffle filter */
} decoding;

static bool wants_bytes(const h5reader_decoding *job, size_t begin, size_t end) {
    const decoding *self = (const decoding *)job;
    const chunk_demand *demand = self->demand;
    if (demand == NULL || demand->wants_run == NULL || begin >= end || end > demand->chunk_bytes) {
        return true;
    }
    size_t width = demand->element_bytes;
    if (!self->is_shuffled) {
        return demand->wants_run(demand->context,
                                 (h5reader_range){begin / width, divide_up(end, width)});
    }
    /* The bytes may run from the end of one plane into the start of the next. */
    size_t plane = demand->chunk_bytes / width;
    size_t first = begin % plane;
    size_t last = first + (end - begin);
    return demand->wants_run(demand->context, (h5reader_range){first, smaller(last, plane)}) ||
           (last > plane &&
            demand->wants_run(demand->context, (h5reader_range){0, smaller(last - plane, plane)}));
}

static bool wants_box(const h5reader_decoding *job, const uint64_t *begin, const uint64_t *end) {
    const decoding *self = (const decoding *)job;
    if (self->demand == NULL || self->demand->wants_box == NULL || self->is_shuffled) {
        return true;
    }
    box elements;
    memcpy(elements.begin, begin, job->axis_count * sizeof *begin);
    memcpy(elements.end, end, job->axis_count * sizeof *end);
    return self->demand->wants_box(self->demand->context, &elements);
}

static h5reader_status fetch(const h5reader_decoding *job, size_t begin, size_t end) {
    const stored_chunk *chunk = ((const decoding *)job)->chunk;
    if (begin > end || end > chunk->bytes) {
        return FAIL(H5READER_ERROR_FORMAT, "its codec asked for bytes %zu to %zu, but it has %zu",
                    begin, end, chunk->bytes);
    }
    return begin < end ? chunk->fetch(chunk->context, (h5reader_range){begin, end}) : H5READER_OK;
}

static h5reader_status find_state(decoder *d, const codec_entry *codec, void **state) {
    if (codec->table.create_state == NULL) {
        *state = codec->context;
        return H5READER_OK;
    }
    codec_state *kept = &d->states[codec->index];
    if (kept->state == NULL) {
        *kept = (codec_state){codec->table.create_state(codec->context), codec->table.free_state};
    }
    *state = kept->state;
    return *state != NULL
               ? H5READER_OK
               : FAIL(H5READER_ERROR_MEMORY, "out of memory for codec '%s'", codec->name);
}

static bool lies_within(h5reader_decoded part, const void *begin, size_t bytes) {
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)begin;
    return begin != NULL && offset <= bytes && part.bytes <= bytes - offset;
}

static h5reader_status run_codec(decoder *d, const codec_entry *codec, const h5reader_decoding *job,
                                 h5reader_decoded *result) {
    void *state = NULL;
    TRY(find_state(d, codec, &state));
    *result = (h5reader_decoded){job->out, 0};
    h5reader_status status = codec->table.decode(state, job, result);
    if (status != H5READER_OK) {
        return h5reader_last_status() == status
                   ? status
                   : FAIL(status, "codec '%s' failed, and gave no reason", codec->name);
    }
    if (!lies_within(*result, job->out, job->out_capacity) &&
        !lies_within(*result, job->in, job->in_bytes)) {
        return FAIL(H5READER_ERROR_FORMAT, "codec '%s' gave %zu bytes, which do not fit its buffer",
                    codec->name, result->bytes);
    }
    return H5READER_OK;
}

/* Whichever of the two does not hold the step's input. */
static unsigned char *spare_scratch(decoder *d, h5reader_decoded input, size_t bytes) {
    return buffer_scratch(
        &d->scratch[lies_within(input, d->scratch[0].data, d->scratch[0].capacity)], bytes);
}

/* The first step, from `step` on, that was applied to this chunk. */
static size_t next_applied(const pipeline *filters, uint32_t skipped, size_t step) {
    while (step < filters->count && (skipped >> step & 1) != 0) {
        step++;
    }
    return step;
}

/* Gathering unshuffles just the wanted elements, which saves a pass over the whole chunk. */
static bool leaves_shuffled(const pipeline *filters, const chunk_demand *demand) {
    const filter_step *shuffle = &filters->steps[0];
    return parameter_at(shuffle->parameters, shuffle->parameter_count, 0) ==
               demand->element_bytes &&
           demand->element_bytes <= LARGEST_SHUFFLED_ELEMENT &&
           (!demand->needs_packed || demand->element_bytes == 1);
}

h5reader_status decode_chunk(decoder *d, const pipeline *filters, stored_chunk chunk,
                             const chunk_demand *demand, fetched *out) {
    size_t chunk_bytes = demand->chunk_bytes;
    bool was_shuffled = filters->starts_with_shuffle && (chunk.skipped & 1) == 0;
    bool stays_shuffled = was_shuffled && leaves_shuffled(filters, demand);
    size_t last_step = next_applied(filters, chunk.skipped, stays_shuffled);
    size_t last_of_known_size = next_applied(filters, chunk.skipped, was_shuffled);
    h5reader_decoded current = {chunk.data, chunk.bytes};
    for (size_t i = filters->count; i-- > last_step;) {
        if ((chunk.skipped >> i & 1) != 0) {
            continue;
        }
        const filter_step *step = &filters->steps[i];
        size_t capacity = i <= last_of_known_size ? chunk_bytes : 2 * chunk_bytes + 4 * KIB;
        unsigned char *room = i == last_step && demand->room != NULL
                                  ? demand->room
                                  : spare_scratch(d, current, capacity);
        TRY(allocated(room));
        decoding job = {{step->parameters, step->parameter_count, current.data, current.bytes, room,
                         capacity, demand->element_bytes, filters->axis_count, filters->chunk_shape,
                         wants_bytes, wants_box, chunk.fetch != NULL ? fetch : NULL},
                        &chunk,
                        i == last_step ? demand : NULL,
                        stays_shuffled && demand->element_bytes > 1};
        TRY(run_codec(d, step->codec, &job.base, &current));
    }
    if (current.bytes != chunk_bytes) {
        return FAIL(H5READER_ERROR_FORMAT, "it decodes to %zu bytes, but its size is %zu",
                    current.bytes, chunk_bytes);
    }
    if (demand->room != NULL && current.data != demand->room) {
        current.data = memcpy(demand->room, current.data, chunk_bytes);
    }
    *out = (fetched){.form = stays_shuffled && demand->element_bytes > 1 ? FETCHED_SHUFFLED
                                                                         : FETCHED_PACKED,
                     .data = current.data,
                     .plane_bytes = chunk_bytes / demand->element_bytes};
    return H5READER_OK;
}

void decoder_free(decoder *d) {
    for (size_t i = 0; i < MOST_CODECS; i++) {
        if (d->states[i].state != NULL && d->states[i].free != NULL) {
            d->states[i].free(d->states[i].state);
        }
    }
    buffer_free(&d->scratch[0]);
    buffer_free(&d->scratch[1]);
    *d = (decoder){0};
}
