/* Picks a selection's elements out of fetched data, and passes them on in packed runs. */
#ifndef H5READER_DECODE_GATHER_H
#define H5READER_DECODE_GATHER_H

#include "plan/geometry.h"

#include <stdatomic.h>

/* Takes elements in their source form, by position in the canonical selection. */
typedef struct sink {
    h5reader_status (*put)(struct sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements);
    unsigned char *direct; /* if not NULL, they may be written here by position instead */
    size_t record_bytes;   /* not 0: each value goes into one member of a record this large */
    _Atomic uint64_t taken;
} sink;

h5reader_status sink_put(sink *s, uint64_t position, uint64_t count, const unsigned char *elements);

enum { LARGEST_SHUFFLED_ELEMENT = 256 };

/* A run of a dataset's elements, or of one chunk's, in memory. */
typedef struct {
    enum {
        FETCHED_PACKED,
        FETCHED_SHUFFLED, /* a whole chunk, so that only wanted elements are unshuffled */
        FETCHED_CONSTANT, /* one element that stands for all */
        FETCHED_NOTHING   /* a dry run: the sink is given NULL */
    } form;
    const unsigned char *data;
    uint64_t first; /* the element that `data` starts with */
    size_t plane_bytes;
} fetched;

h5reader_status gather_span(const geometry *g, const region *wanted, h5reader_range span,
                            const fetched *from, sink *to);
h5reader_status gather_chunk(const geometry *g, const region *wanted, uint64_t chunk,
                             const fetched *from, sink *to);

/* From the first wanted element of a touched chunk to the last, counted within the chunk. */
h5reader_range wanted_part_of_chunk(const geometry *g, const region *wanted, uint64_t chunk);

#endif
