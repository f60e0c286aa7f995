/* Picks a selection's elements out of fetched data, and passes them on in packed runs. */
#ifndef H5READER_DECODE_GATHER_H
#define H5READER_DECODE_GATHER_H

#include "plan/geometry.h"

#include <stdatomic.h>

/* Takes elements in their source form, by position in the canonical selection. `elements` is NULL
 * where only the positions are known, and no data. */
typedef struct sink {
    h5reader_status (*put)(struct sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements);
    /* If not NULL, tells the client to read these units for itself. */
    h5reader_status (*leave)(struct sink *self, h5reader_range units);
    bool takes_stored_form;    /* packed and in order, so they may go to `direct` by position */
    bool needs_calling_thread; /* it is not for worker threads */
    unsigned char *direct;
    size_t record_bytes; /* not 0: each value goes into one member of a record this large */
    _Atomic uint64_t taken;
} sink;

/* For elements that were written to `direct`. */
static inline void sink_count(sink *s, uint64_t count) {
    atomic_fetch_add_explicit(&s->taken, count, memory_order_relaxed);
}

h5reader_status sink_put(sink *s, uint64_t position, uint64_t count, const unsigned char *elements);

enum { LARGEST_SHUFFLED_ELEMENT = 256 };

/* A run of a dataset's elements, or of one chunk's, in memory. */
typedef struct {
    enum {
        FETCHED_PACKED,
        FETCHED_SHUFFLED, /* a whole chunk, so that only wanted elements are unshuffled */
        FETCHED_CONSTANT, /* one element that stands for all */
        FETCHED_NOTHING   /* no data: the sink is given NULL */
    } form;
    const unsigned char *data;
    uint64_t first; /* the element that `data` starts with */
    size_t plane_bytes;
} fetched;

h5reader_status gather_span(const geometry *g, const region *wanted, h5reader_range span,
                            const fetched *from, sink *to);
h5reader_status gather_chunk(const geometry *g, const region *wanted, uint64_t chunk,
                             const fetched *from, sink *to);

/* Either of those, as the dataset's layout has it. */
static inline h5reader_status gather_item(const geometry *g, const region *wanted,
                                          h5reader_range units, const fetched *from, sink *to) {
    return g->chunked ? gather_chunk(g, wanted, units.begin, from, to)
                      : gather_span(g, wanted, units, from, to);
}

/* From the first wanted element of a touched chunk to the last, counted within the chunk. If they
 * are one run of the output, `*position` is where it starts. Otherwise it is NO_INDEX. */
h5reader_range wanted_part_of_chunk(const geometry *g, const region *wanted, uint64_t chunk,
                                    uint64_t *position);

/* Whether a box of a chunk's elements, counted within the chunk, may hold a wanted one. */
bool chunk_box_is_wanted(const geometry *g, const region *wanted, uint64_t chunk, const box *b);

#endif
