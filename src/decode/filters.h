/* Decodes a stored chunk, by running the codecs of its filters in reverse. */
#ifndef H5READER_DECODE_FILTERS_H
#define H5READER_DECODE_FILTERS_H

#include "base/memory.h"
#include "codec/registry.h"
#include "decode/gather.h"

enum { MAX_FILTERS = 32 };

typedef struct {
    const codec_entry *codec; /* NULL if only HDF5 can undo this filter */
    unsigned *parameters;
    size_t parameter_count;
} filter_step;

/* A dataset's filters, in the order of writing. Zero-initialised, it has none. */
typedef struct {
    size_t count;
    filter_step steps[MAX_FILTERS];
    bool has_blocks;          /* a part of a chunk is quicker to decode than all of it */
    bool fetches_blocks;      /* its one codec can ask for the stored bytes that it needs */
    bool starts_with_shuffle; /* the built-in one */
    size_t axis_count;
    const uint64_t *chunk_shape;
} pipeline;

/* Appends a filter, and copies its parameters. decode_chunk needs a codec for every one. */
h5reader_status pipeline_add(pipeline *filters, int filter_id, const unsigned *parameters,
                             size_t parameter_count, bool *has_codec);
void pipeline_free(pipeline *filters);

typedef struct {
    const unsigned char *data;
    size_t bytes;
    uint32_t skipped; /* bit i: step i was not applied to this chunk */
    /* Reads a part of `data`, for a pipeline that fetches_blocks. NULL if all of it is there. */
    h5reader_status (*fetch)(const void *context, h5reader_range bytes);
    const void *context;
} stored_chunk;

typedef struct {
    void *state;
    void (*free)(void *state);
} codec_state;

/* One thread's working memory. Zero-initialised, it is ready. */
typedef struct {
    codec_state states[MOST_CODECS];
    buffer scratch[2];
} decoder;

/* What is wanted of a decoded chunk. */
typedef struct {
    size_t chunk_bytes, element_bytes;
    /* Room for the whole chunk, for a result that is to outlive the call; or NULL. */
    unsigned char *room;
    bool needs_packed; /* the result may not be left shuffled, as when the room is the output */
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

#endif
