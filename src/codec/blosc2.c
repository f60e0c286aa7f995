/* The Blosc2 filter: an HDF5 chunk is a Blosc2 frame. A plain frame holds the bytes in order. A
 * "b2nd" frame holds an array that is cut into Blosc2's own chunks (usually one), and those into
 * blocks. Each block is a box of the array, stored in row-major order and padded to full size. */
#include "codec/blosc2_input.h"
#include "codec/built_in.h"
#include "codec/framing.h"
#include "codec/placement.h"

#if H5READER_HAVE_BLOSC2
#include <blosc2.h>
#include <pthread.h>

enum { SHORTEST_FRAME = 112, MOST_AXES = 16 };

/* One of a frame's own chunks, still compressed. */
typedef struct {
    frame_input *input;
    blosc2_context *context;
    uint8_t *stored;
    int32_t stored_bytes, bytes, block_bytes;
    bool needs_free;
    bool has_separate_blocks;
} inner_chunk;

typedef struct {
    const h5reader_decoding *job;
    size_t axis_count, item_bytes;
    bool has_hdf5_shape; /* a box of the array is that box of HDF5's chunk */
    uint64_t shape[MOST_AXES], chunk[MOST_AXES], block[MOST_AXES];
    uint64_t chunk_count, blocks_in_chunk, block_bytes;
} array_layout;

typedef struct {
    uint64_t begin[MOST_AXES], end[MOST_AXES];
} block_box;

static void *create_scratch(void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)context;
    pthread_once(&once, blosc2_init);
    return calloc(1, sizeof(buffer));
}

static void free_scratch(void *scratch) {
    buffer_free(scratch);
    free(scratch);
}

/* Close it after a failure too. */
static h5reader_status open_chunk(frame_input *input, blosc2_schunk *frame, uint64_t index,
                                  uint64_t bytes, inner_chunk *c) {
    /* The delta filter makes every block depend on the first. */
    *c = (inner_chunk){.input = input,
                       .context = frame->dctx,
                       .has_separate_blocks =
                           !memchr(frame->filters, BLOSC_DELTA, sizeof frame->filters)};
    TRY(frame->nchunks == 1 ? H5READER_OK : frame_fetch_whole(input));
    c->stored_bytes = blosc2_schunk_get_chunk(frame, (int64_t)index, &c->stored, &c->needs_free);
    c->needs_free &= c->stored_bytes > 0;
    return c->stored_bytes >= BLOSC_EXTENDED_HEADER_LENGTH &&
                   (input->is_whole || c->stored == input->chunk) &&
                   blosc2_cbuffer_sizes(c->stored, &c->bytes, NULL, &c->block_bytes) >= 0 &&
                   (uint64_t)c->bytes == bytes && c->block_bytes > 0
               ? H5READER_OK
               : fail_corrupt("Blosc2");
}

static void close_chunk(const inner_chunk *c) {
    free(c->needs_free ? c->stored : NULL);
}

static h5reader_status expand_chunk(const inner_chunk *c, unsigned char *out) {
    return blosc2_decompress_ctx(c->context, c->stored, c->stored_bytes, out, c->bytes) == c->bytes
               ? H5READER_OK
               : fail_corrupt("Blosc2");
}

static h5reader_status expand_wanted_bytes(buffer *scratch, const h5reader_decoding *job,
                                           const inner_chunk *c) {
    size_t block_bytes = (size_t)c->block_bytes;
    size_t count = divide_up((size_t)c->bytes, block_bytes);
    bool *skipped = buffer_scratch(scratch, count);
    TRY(allocated(skipped));
    for (size_t i = 0; i < count; i++) {
        size_t end = smaller((i + 1) * block_bytes, (size_t)c->bytes);
        skipped[i] = c->has_separate_blocks && !job->wants_bytes(job, i * block_bytes, end);
        TRY(skipped[i] ? H5READER_OK : frame_fetch_block(c->input, i));
    }
    return blosc2_set_maskout(c->context, skipped, (int)count) >= 0 ? expand_chunk(c, job->out)
                                                                    : fail_corrupt("Blosc2");
}

static h5reader_status decode_plain(buffer *scratch, frame_input *input, blosc2_schunk *frame,
                                    size_t *total) {
    const h5reader_decoding *job = input->job;
    if (frame->nchunks != 1 || frame->nbytes <= 0) {
        return fail_corrupt("Blosc2");
    }
    if ((uint64_t)frame->nbytes > job->out_capacity) {
        return fail_too_large("Blosc2", job);
    }
    *total = (size_t)frame->nbytes;
    inner_chunk c;
    h5reader_status status = open_chunk(input, frame, 0, *total, &c);
    if (status == H5READER_OK) {
        status = expand_wanted_bytes(scratch, job, &c);
    }
    close_chunk(&c);
    return status;
}

/* A MessagePack array of integers: one byte before the array, and one before each number. */
static bool take_extents(frame_reader *in, size_t count, size_t bytes, uint64_t *extents) {
    take_bytes(in, 1);
    for (size_t k = 0; k < count; k++) {
        take_bytes(in, 1);
        extents[k] = take_number(in, bytes);
        if (extents[k] == 0) {
            return false;
        }
    }
    return true;
}

/* The description is a MessagePack array: a version, the number of axes, and the three shapes. */
static h5reader_status take_layout(const blosc2_schunk *frame, const blosc2_metalayer *description,
                                   array_layout *a, size_t *total) {
    const h5reader_decoding *job = a->job;
    frame_reader in = {description->content, (size_t)description->content_len, false};
    take_bytes(&in, 2);
    a->axis_count = take_number(&in, 1);
    if (a->axis_count == 0 || a->axis_count > MOST_AXES || frame->typesize <= 0 ||
        !take_extents(&in, a->axis_count, 8, a->shape) ||
        !take_extents(&in, a->axis_count, 4, a->chunk) ||
        !take_extents(&in, a->axis_count, 4, a->block)) {
        return fail_corrupt("Blosc2");
    }
    uint64_t bytes = a->block_bytes = a->item_bytes = (size_t)frame->typesize;
    a->chunk_count = a->blocks_in_chunk = 1;
    a->has_hdf5_shape = a->axis_count == job->axis_count && a->item_bytes == job->element_bytes;
    for (size_t k = 0; k < a->axis_count; k++) {
        bytes = saturating_product(bytes, a->shape[k]);
        a->block_bytes = saturating_product(a->block_bytes, a->block[k]);
        a->chunk_count = saturating_product(a->chunk_count, divide_up(a->shape[k], a->chunk[k]));
        a->blocks_in_chunk =
            saturating_product(a->blocks_in_chunk, divide_up(a->chunk[k], a->block[k]));
        a->has_hdf5_shape = a->has_hdf5_shape && a->shape[k] == job->chunk_shape[k];
    }
    if (bytes > job->out_capacity) {
        return fail_too_large("Blosc2", job);
    }
    *total = bytes;
    /* Padding to whole chunks and to whole blocks each less than doubles an axis. */
    uint64_t padded = saturating_product(a->blocks_in_chunk, a->block_bytes);
    uint64_t most_padded = saturating_product(bytes, UINT64_C(1) << 2 * a->axis_count);
    return a->chunk_count == (uint64_t)frame->nchunks && padded == (uint64_t)frame->chunksize &&
                   saturating_product(padded, a->chunk_count) <= larger(most_padded, MIB)
               ? H5READER_OK
               : fail_corrupt("Blosc2");
}

/* The part of the array that a block holds. False if it holds only padding. */
static bool locate_block(const array_layout *a, uint64_t chunk, uint64_t block, block_box *b) {
    for (size_t k = a->axis_count; k-- > 0;) {
        uint64_t chunks = divide_up(a->shape[k], a->chunk[k]);
        uint64_t blocks = divide_up(a->chunk[k], a->block[k]);
        uint64_t origin = chunk % chunks * a->chunk[k];
        b->begin[k] = origin + block % blocks * a->block[k];
        b->end[k] = smaller(b->begin[k] + a->block[k], smaller(origin + a->chunk[k], a->shape[k]));
        if (b->begin[k] >= b->end[k]) {
            return false;
        }
        chunk /= chunks;
        block /= blocks;
    }
    return true;
}

static bool is_wanted(const array_layout *a, const block_box *b) {
    return !a->has_hdf5_shape || a->job->wants_box(a->job, b->begin, b->end);
}

/* Moves `*edge`, the begin or the end of one axis of the box, towards `*other` by bisection, as
 * far as the part that is cut off holds nothing wanted. */
static void trim_edge(const array_layout *a, block_box *b, uint64_t *edge, uint64_t *other) {
    const uint64_t outside = *edge;
    const uint64_t limit = *other;
    uint64_t empty = outside;
    for (uint64_t wanted = limit; larger(empty, wanted) - smaller(empty, wanted) > 1;) {
        *other = (empty + wanted) / 2;
        *(is_wanted(a, b) ? &wanted : &empty) = *other;
    }
    *edge = empty;
    *other = limit;
}

/* Copies only the box around what is wanted. A plane is a small part of each block that it cuts. */
static void place_wanted(const array_layout *a, block_box b, const unsigned char *block) {
    uint64_t corner = 0;
    for (size_t k = 0; k < a->axis_count; k++) {
        uint64_t origin = b.begin[k];
        trim_edge(a, &b, &b.begin[k], &b.end[k]);
        trim_edge(a, &b, &b.end[k], &b.begin[k]);
        corner = corner * a->block[k] + (b.begin[k] - origin);
    }
    place_block((placement){a->axis_count, a->item_bytes, a->block, a->shape, b.begin, b.end},
                block + corner * a->item_bytes, a->job->out);
}

/* A block at a time if it can be, so that each is placed while it is in the processor's cache. */
static h5reader_status expand_wanted_boxes(buffer *scratch, const array_layout *a, uint64_t chunk,
                                           const inner_chunk *c) {
    size_t item_bytes = 0;
    blosc1_cbuffer_metainfo(c->stored, &item_bytes, &(int){0});
    /* blosc2_getitem_ctx does not load a chunk's dictionary. */
    bool has_dictionary = (c->stored[BLOSC2_CHUNK_BLOSC2_FLAGS] & BLOSC2_USEDICT) != 0;
    bool by_block = c->has_separate_blocks && !has_dictionary &&
                    (uint64_t)c->block_bytes == a->block_bytes && item_bytes == a->item_bytes;
    unsigned char *decoded = buffer_scratch(scratch, by_block ? a->block_bytes : (size_t)c->bytes);
    TRY(allocated(decoded));
    if (!by_block) {
        TRY(frame_fetch_whole(c->input));
        TRY(expand_chunk(c, decoded));
    }
    int items = (int)(a->block_bytes / a->item_bytes);
    for (uint64_t i = 0; i < a->blocks_in_chunk; i++) {
        block_box b;
        if (!locate_block(a, chunk, i, &b) || !is_wanted(a, &b)) {
            continue;
        }
        TRY(frame_fetch_block(c->input, i));
        if (by_block && blosc2_getitem_ctx(c->context, c->stored, c->stored_bytes, (int)i * items,
                                           items, decoded, c->block_bytes) != c->block_bytes) {
            return fail_corrupt("Blosc2");
        }
        place_wanted(a, b, decoded + (by_block ? 0 : i * a->block_bytes));
    }
    return H5READER_OK;
}

static h5reader_status decode_array(buffer *scratch, frame_input *input, blosc2_schunk *frame,
                                    const array_layout *a) {
    h5reader_status status = H5READER_OK;
    for (uint64_t chunk = 0; chunk < a->chunk_count && status == H5READER_OK; chunk++) {
        inner_chunk c;
        status = open_chunk(input, frame, chunk, a->blocks_in_chunk * a->block_bytes, &c);
        if (status == H5READER_OK) {
            status = expand_wanted_boxes(scratch, a, chunk, &c);
        }
        close_chunk(&c);
    }
    return status;
}

static h5reader_status decode_frame(buffer *scratch, frame_input *input, blosc2_schunk *frame,
                                    size_t *total) {
    /* Caterva is the earlier name of b2nd. */
    int found = blosc2_meta_exists(frame, "b2nd");
    found = found >= 0 ? found : blosc2_meta_exists(frame, "caterva");
    if (found < 0) {
        return decode_plain(scratch, input, frame, total);
    }
    array_layout a = {.job = input->job};
    TRY(take_layout(frame, frame->metalayers[found], &a, total));
    return decode_array(scratch, input, frame, &a);
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    frame_input input;
    TRY(frame_fetch_outline(&input, job));
    blosc2_schunk *frame =
        job->in_bytes < SHORTEST_FRAME
            ? NULL
            : blosc2_schunk_from_buffer((uint8_t *)job->in, (int64_t)job->in_bytes, false);
    if (frame == NULL) {
        return fail_corrupt("Blosc2");
    }
    h5reader_status status = decode_frame(state, &input, frame, &result->bytes);
    blosc2_schunk_free(frame);
    return status;
}

static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context, (void)parameters, (void)count;
    return H5READER_CODEC_FETCHES_BLOCKS;
}

const h5reader_codec blosc2_frame_codec = {.struct_size = sizeof(h5reader_codec),
                                           .decode = decode,
                                           .create_state = create_scratch,
                                           .free_state = free_scratch,
                                           .examine = examine};
#endif
