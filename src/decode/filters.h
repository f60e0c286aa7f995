/* Decodes a stored chunk: gzip, shuffle and Fletcher-32, in any order. */
#ifndef H5READER_DECODE_FILTERS_H
#define H5READER_DECODE_FILTERS_H

#include "base/memory.h"
#include "decode/gather.h"

enum { MAX_FILTERS = 32 };

typedef enum { FILTER_GZIP, FILTER_SHUFFLE, FILTER_FLETCHER32 } filter_kind;

/* In the order of writing, with gzip once at most: only then is its output's size known. */
typedef struct {
    size_t count;
    bool has_blocks; /* a part of a chunk is quicker to decode than all of it */
    struct {
        filter_kind kind;
        size_t element_bytes; /* for shuffle */
    } steps[MAX_FILTERS];
} pipeline;

typedef struct {
    const unsigned char *data;
    size_t bytes;
    uint32_t skipped; /* bit i: step i was not applied to this chunk */
} stored_chunk;

/* One thread's working memory. Zero-initialised, it is ready. */
typedef struct {
    struct libdeflate_decompressor *inflater;
    buffer scratch[2];
} decoder;

/* What is wanted of a decoded chunk. */
typedef struct {
    size_t chunk_bytes, element_bytes;
    /* Room for the whole chunk, for a result that is to outlive the call; or NULL. */
    unsigned char *room;
    /* Whether a run or a box of the chunk's elements, counted within the chunk, holds a wanted one.
     * Blocks that hold none need not be decoded. Both are NULL if all are wanted. */
    bool (*wants_run)(const void *context, h5reader_range elements);
    bool (*wants_box)(const void *context, const box *elements);
    const void *context;
} chunk_demand;

/* `out` points into the room if there is one. Otherwise it points into the stored chunk, or into
 * the decoder until its next use. */
h5reader_status decode_chunk(decoder *d, const pipeline *filters, stored_chunk chunk,
                             const chunk_demand *demand, fetched *out);
void decoder_free(decoder *d);

uint32_t fletcher32(const unsigned char *data, size_t bytes);

#endif
