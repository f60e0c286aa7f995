#include "decode/gather.h"

#include "codec/shuffle.h"
#include "decode/numbers.h"

enum { PENDING_BYTES = 16384, LONG_RUN_BYTES = 1024 };

h5reader_status sink_put(sink *s, uint64_t position, uint64_t count,
                         const unsigned char *elements) {
    sink_count(s, count);
    return s->put(s, position, count, elements);
}

/* The part of one axis that lies in the box being gathered. */
typedef struct {
    const axis *runs;
    uint64_t begin, end;
    uint64_t first_run, position, count;
    uint64_t stride; /* elements of the fetched data from one index to the next */
} window;

typedef struct {
    const fetched *from;
    sink *to;
    size_t element_bytes;
    size_t axis_count;
    window windows[H5READER_MAX_AXES];
    uint64_t written; /* straight to the output */

    /* Consecutive positions that wait to go to the sink together. */
    uint64_t pending_position;
    size_t pending_count, capacity;
    unsigned char pending[PENDING_BYTES];
} gathering;

static h5reader_status flush(gathering *g) {
    size_t count = g->pending_count;
    g->pending_count = 0;
    return count > 0 ? sink_put(g->to, g->pending_position, count, g->pending) : H5READER_OK;
}

/* Room for elements from `position` on; lowers `*count` to what fits. */
static inline h5reader_status reserve(gathering *g, uint64_t position, uint64_t *count,
                                      unsigned char **room) {
    if (g->to->direct != NULL) {
        *room = g->to->direct + position * g->element_bytes;
        g->written += *count;
        return H5READER_OK;
    }
    if (g->pending_count == g->capacity || position != g->pending_position + g->pending_count) {
        TRY(flush(g));
        g->pending_position = position;
    }
    *count = smaller(*count, g->capacity - g->pending_count);
    *room = g->pending + g->pending_count * g->element_bytes;
    g->pending_count += *count;
    return H5READER_OK;
}

static void copy_run(const gathering *g, uint64_t element, uint64_t count, unsigned char *out) {
    const fetched *from = g->from;
    size_t bytes = g->element_bytes;
    if (from->form == FETCHED_PACKED) {
        memcpy(out, from->data + element * bytes, count * bytes);
    } else if (from->form == FETCHED_SHUFFLED) {
        unshuffle(from->data + element, from->plane_bytes, bytes, count, out);
    } else {
        copy_values((value_run){from->data, 0, out, bytes, count}, bytes);
    }
}

static h5reader_status pass_run(gathering *g, uint64_t element, uint64_t position, uint64_t count) {
    const fetched *from = g->from;
    if (g->to->direct == NULL && from->form == FETCHED_PACKED &&
        count * g->element_bytes >= LONG_RUN_BYTES) {
        TRY(flush(g));
        return sink_put(g->to, position, count, from->data + element * g->element_bytes);
    }
    for (uint64_t done = 0, part = 1; done < count; done += part) {
        if (g->capacity == 0) { /* a constant too large to hold */
            TRY(sink_put(g->to, position + done, 1, from->data));
            continue;
        }
        unsigned char *room = NULL;
        part = count - done;
        TRY(reserve(g, position + done, &part, &room));
        copy_run(g, element + done, part, room);
    }
    return H5READER_OK;
}

/* Index i of the axis is element `shift + i` of the data, in wrapping arithmetic. */
static inline __attribute__((always_inline)) void copy_points_of(const fetched *from, const axis *a,
                                                                 uint64_t run, uint64_t count,
                                                                 uint64_t shift, size_t bytes,
                                                                 unsigned char *restrict out) {
    const unsigned char *data = from->data;
    const uint64_t *starts = a->starts;
    size_t plane_bytes = from->plane_bytes;
    uint64_t first = a->first;
    uint64_t step = a->step;
    bool packed = from->form == FETCHED_PACKED;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t element = shift + (starts != NULL ? starts[run + i] : first + (run + i) * step);
        if (packed) {
            memcpy(out + i * bytes, data + element * bytes, bytes);
            continue;
        }
        for (size_t b = 0; b < bytes; b++) {
            out[i * bytes + b] = data[b * plane_bytes + element];
        }
    }
}

static h5reader_status pass_points(gathering *g, const window *w, uint64_t shift,
                                   uint64_t position) {
    for (uint64_t done = 0, part = 0; done < w->count; done += part) {
        unsigned char *room = NULL;
        part = w->count - done;
        TRY(reserve(g, position + done, &part, &room));
        uint64_t run = w->first_run + done;
        if (g->element_bytes == 4) {
            copy_points_of(g->from, w->runs, run, part, shift, 4, room);
        } else if (g->element_bytes == 8) {
            copy_points_of(g->from, w->runs, run, part, shift, 8, room);
        } else {
            copy_points_of(g->from, w->runs, run, part, shift, g->element_bytes, room);
        }
    }
    return H5READER_OK;
}

static h5reader_status gather_row(gathering *g, const window *w, uint64_t element,
                                  uint64_t position) {
    const axis *a = w->runs;
    if (g->from->form == FETCHED_NOTHING) {
        return sink_put(g->to, position, w->count, NULL);
    }
    if (g->from->form == FETCHED_CONSTANT) {
        return pass_run(g, 0, position, w->count);
    }
    if (a->positions == NULL && a->length * a->scale == 1 && g->capacity > 0) {
        return pass_points(g, w, element - w->begin, position);
    }
    for (uint64_t run = w->first_run, done = 0; done < w->count; run++) {
        uint64_t begin = larger(axis_start(a, run), w->begin);
        uint64_t count = smaller(axis_end(a, run), w->end) - begin;
        TRY(pass_run(g, element + (begin - w->begin), position + done, count));
        done += count;
    }
    return H5READER_OK;
}

/* `element` is where the box starts in the data, and `outer` the position on the axes before k. */
static h5reader_status gather_axis(gathering *g, size_t k, uint64_t element, uint64_t outer) {
    const window *w = &g->windows[k];
    uint64_t position = outer * axis_size(w->runs) + w->position;
    if (k + 1 == g->axis_count) {
        return gather_row(g, w, element, position);
    }
    uint64_t last = position + w->count;
    for (uint64_t run = w->first_run; position < last; run++) {
        uint64_t end = smaller(axis_end(w->runs, run), w->end);
        for (uint64_t i = larger(axis_start(w->runs, run), w->begin); i < end; i++) {
            TRY(gather_axis(g, k + 1, element + (i - w->begin) * w->stride, position++));
        }
    }
    return H5READER_OK;
}

static window window_of(const axis *a, uint64_t begin, uint64_t end, uint64_t stride) {
    window w = {.runs = a, .begin = begin, .end = end, .stride = stride};
    w.first_run = axis_run_from(a, begin);
    w.position = axis_count_before(a, w.first_run, begin);
    w.count = axis_count_before(a, axis_run_onward(a, w.first_run, end), end) - w.position;
    return w;
}

/* `shape` is that of the fetched data. */
static h5reader_status gather_box(gathering *g, const region *wanted, const box *b,
                                  const uint64_t *shape, uint64_t element) {
    uint64_t stride = 1;
    for (size_t k = wanted->axis_count; k-- > 0;) {
        g->windows[k] = window_of(&wanted->axes[k], b->begin[k], b->end[k], stride);
        if (g->windows[k].count == 0) {
            return H5READER_OK;
        }
        stride *= shape[k];
    }
    return wanted->axis_count > 0 ? gather_axis(g, 0, element - g->from->first, 0) : H5READER_OK;
}

/* Not an initialiser, which would clear the large arrays for every request. */
static void gathering_start(gathering *g, const geometry *dataset, const region *wanted,
                            const fetched *from, sink *to) {
    g->from = from;
    g->to = to;
    g->element_bytes = dataset->element_bytes;
    g->axis_count = wanted->axis_count;
    g->written = g->pending_position = g->pending_count = 0;
    g->capacity = PENDING_BYTES / dataset->element_bytes;
}

static h5reader_status gathering_finish(gathering *g) {
    sink_count(g->to, g->written);
    return flush(g);
}

h5reader_status gather_span(const geometry *g, const region *wanted, h5reader_range span,
                            const fetched *from, sink *to) {
    gathering work;
    gathering_start(&work, g, wanted, from, to);
    uint64_t shape[H5READER_MAX_AXES];
    for (size_t k = 0; k < wanted->axis_count; k++) {
        shape[k] = wanted->axes[k].extent;
    }
    while (span.begin < span.end) {
        box b;
        uint64_t elements = leading_box(wanted->axis_count, shape, span, &b);
        TRY(gather_box(&work, wanted, &b, shape, span.begin));
        span.begin += elements;
    }
    return gathering_finish(&work);
}

/* In the region's own axes, the last of which may have others folded into it. */
static void chunk_box(const geometry *g, const region *wanted, uint64_t chunk, box *b,
                      uint64_t *shape) {
    geometry_chunk_origin(g, chunk, b->begin);
    for (size_t k = 0; k < wanted->axis_count; k++) {
        shape[k] = g->chunk_shape[k] * wanted->axes[k].scale;
        b->begin[k] *= wanted->axes[k].scale;
        if (wanted->is_flat) {
            shape[k] = g->unit_bytes / g->element_bytes;
            b->begin[k] = chunk * shape[k];
        }
        b->end[k] = b->begin[k] + shape[k];
    }
}

h5reader_status gather_chunk(const geometry *g, const region *wanted, uint64_t chunk,
                             const fetched *from, sink *to) {
    gathering work;
    gathering_start(&work, g, wanted, from, to);
    uint64_t shape[H5READER_MAX_AXES];
    box b;
    chunk_box(g, wanted, chunk, &b, shape);
    TRY(gather_box(&work, wanted, &b, shape, 0));
    return gathering_finish(&work);
}

h5reader_range wanted_part_of_chunk(const geometry *g, const region *wanted, uint64_t chunk,
                                    uint64_t *position) {
    uint64_t shape[H5READER_MAX_AXES];
    box b;
    chunk_box(g, wanted, chunk, &b, shape);
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t count = 1;
    bool is_consecutive = true;
    *position = 0;
    for (size_t k = 0; k < wanted->axis_count; k++) {
        window w = window_of(&wanted->axes[k], b.begin[k], b.end[k], 0);
        uint64_t begin = larger(axis_start(w.runs, w.first_run), w.begin);
        bool is_one_run = begin + w.count <= axis_end(w.runs, w.first_run);
        uint64_t end =
            is_one_run ? begin + w.count : axis_index_at(w.runs, w.position + w.count - 1) + 1;
        first = first * shape[k] + (begin - w.begin);
        last = last * shape[k] + (end - 1 - w.begin);
        /* Once an axis has several indices here, the later ones must have all that is selected. */
        is_consecutive &= count == 1 || w.count == axis_size(w.runs);
        count *= w.count;
        *position = *position * axis_size(w.runs) + w.position;
    }
    *position = is_consecutive && count == last + 1 - first ? *position : NO_INDEX;
    return (h5reader_range){first, last + 1};
}

/* Axes that the region has folded are taken from the box's first element to its last. */
bool chunk_box_is_wanted(const geometry *g, const region *wanted, uint64_t chunk, const box *b) {
    uint64_t shape[H5READER_MAX_AXES];
    box whole;
    chunk_box(g, wanted, chunk, &whole, shape);
    for (size_t k = 0; k < wanted->axis_count; k++) {
        uint64_t first = b->begin[k];
        uint64_t last = b->end[k] - 1;
        for (size_t inner = k + 1; k + 1 == wanted->axis_count && inner < g->axis_count; inner++) {
            first = first * g->chunk_shape[inner] + b->begin[inner];
            last = last * g->chunk_shape[inner] + b->end[inner] - 1;
        }
        const axis *a = &wanted->axes[k];
        uint64_t run = axis_run_from(a, whole.begin[k] + first);
        if (run == a->count || axis_start(a, run) > whole.begin[k] + last) {
            return false;
        }
    }
    return true;
}
