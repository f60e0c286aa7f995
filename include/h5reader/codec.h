/* Writing a codec. A codec undoes one HDF5 filter, so that datasets which use that filter are read
 * on h5reader's threads and need no HDF5 plugin. It reports failure with h5reader_fail. */
#ifndef H5READER_CODEC_H
#define H5READER_CODEC_H

#include <h5reader/layer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One filter to undo on one chunk. The library owns the struct, and may extend it. */
typedef struct h5reader_decoding {
    const unsigned *parameters; /* the filter's cd_values, as stored in the file */
    size_t parameter_count;

    const unsigned char *in; /* what the filter wrote; it may be damaged, and is not aligned */
    size_t in_bytes;

    /* For the filter that was applied first, the capacity is the chunk's size. For a later one it
     * is an upper limit: twice that size and 4 KiB. Data that would need more is damaged. */
    unsigned char *out;
    size_t out_capacity;

    size_t element_bytes;
    size_t axis_count;
    const uint64_t *chunk_shape;

    /* Whether the read needs any of the decoded bytes [begin, end), or any element in that box of
     * the chunk. A codec may leave the other parts of `out` unwritten. Neither is NULL. */
    bool (*wants_bytes)(const struct h5reader_decoding *job, size_t begin, size_t end);
    bool (*wants_box)(const struct h5reader_decoding *job, const uint64_t *begin,
                      const uint64_t *end);

    /* NULL if `in` holds all the stored bytes, as it always does unless the codec has announced
     * H5READER_CODEC_FETCHES_BLOCKS. Otherwise `in` holds nothing until this reads [begin, end). */
    h5reader_status (*fetch)(const struct h5reader_decoding *job, size_t begin, size_t end);
} h5reader_decoding;

/* A codec's result. `data` starts out as the job's `out`. A codec that only strips something off
 * may point it into `in` instead. */
typedef struct {
    const unsigned char *data;
    size_t bytes; /* parts that were left unwritten count too */
} h5reader_decoded;

typedef enum {
    H5READER_CODEC_DECLINES = 0,       /* leave this dataset to HDF5's plugin */
    H5READER_CODEC_DECODES_WHOLE = 1,  /* a chunk is decoded in one piece */
    H5READER_CODEC_DECODES_BLOCKS = 2, /* a part of a chunk is quicker to decode than all of it */
    H5READER_CODEC_FETCHES_BLOCKS = 3  /* and the codec can `fetch` the stored bytes of that part */
} h5reader_codec_ability;

/* Members after `decode` may be NULL, or lie past struct_size. No slot may call HDF5 or MPI. */
typedef struct {
    size_t struct_size;

    /* Runs on several threads at once, but never on two with one state. */
    h5reader_status (*decode)(void *state, const h5reader_decoding *job, h5reader_decoded *result);

    /* One thread's working memory, kept from chunk to chunk; NULL means out of memory. Without
     * create_state, `decode` is given the context as its state. */
    void *(*create_state)(void *context);
    void (*free_state)(void *state);

    /* Called when a dataset opens. Default: H5READER_CODEC_DECODES_WHOLE. */
    h5reader_codec_ability (*examine)(void *context, const unsigned *parameters, size_t count);
} h5reader_codec;

/* Copies the name (up to 31 bytes) and the table. Datasets that are opened afterwards use the
 * codec, so register it on every rank first. It takes the place of a built-in codec for that
 * filter. A filter is registered once. Any thread may call this. */
H5READER_API h5reader_status h5reader_register_codec(int filter_id, const char *name,
                                                     const h5reader_codec *codec, void *context);

/* The library owns it, and may extend it. */
typedef struct {
    int filter_id;
    const char *name;
} h5reader_codec_info;

/* The codecs in use, built in or registered, by index from 0; NULL past the last. */
H5READER_API const h5reader_codec_info *h5reader_codec_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
