/* The Blosc2 filter: an HDF5 chunk is a Blosc2 frame. A plain frame holds the bytes in order. A
 * "b2nd" frame holds an array that is cut into Blosc2's own chunks (usually one), and those into
 * blocks. Each block is a box of the array, stored in row-major order and padded to full size. */
#include "codec/built_in.h"
#include "codec/framing.h"
#include "codec/placement.h"

#if H5READER_HAVE_BLOSC2
#include <blosc2.h>
#include <pthread.h>

enum { SHORTEST_FRAME = 112, MOST_AXES = 16 };

typedef struct {
    buffer padded;  /* one of Blosc2's chunks, decoded */
    buffer skipped; /* a bool for each of its blocks */
} workspace;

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

static void *create_workspace(void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)context;
    pthread_once(&once, blosc2_init);
    return calloc(1, sizeof(workspace));
}

static void free_workspace(void *state) {
    workspace *w = state;
    buffer_free(&w->padded);
    buffer_free(&w->skipped);
    free(w);
}

/* The delta filter makes every block depend on the first. */
static bool has_separate_blocks(const blosc2_schunk *frame) {
    return memchr(frame->filters, BLOSC_DELTA, sizeof frame->filters) == NULL;
}

/* Decodes one of the frame's chunks, of `bytes`, but for the blocks that are marked as skipped. */
static h5reader_status expand_chunk(blosc2_schunk *frame, int64_t index, const bool *skipped,
                                    size_t block_bytes, unsigned char *out, size_t bytes) {
    uint8_t *chunk = NULL;
    bool needs_free = false;
    int stored = blosc2_schunk_get_chunk(frame, index, &chunk, &needs_free);
    int32_t own_block_bytes = 0;
    int32_t own_bytes = 0;
    bool sound = stored >= BLOSC_EXTENDED_HEADER_LENGTH &&
                 blosc2_cbuffer_sizes(chunk, &own_bytes, NULL, &own_block_bytes) >= 0 &&
                 (size_t)own_bytes == bytes;
    if (sound && (size_t)own_block_bytes == block_bytes && has_separate_blocks(frame)) {
        int count = (int)divide_up(bytes, block_bytes);
        sound = blosc2_set_maskout(frame->dctx, (bool *)skipped, count) >= 0;
    }
    sound = sound && blosc2_decompress_ctx(frame->dctx, chunk, stored, out, own_bytes) == own_bytes;
    if (needs_free) {
        free(chunk);
    }
    return sound ? H5READER_OK : fail_corrupt("Blosc2");
}

static h5reader_status decode_plain(workspace *w, const h5reader_decoding *job,
                                    blosc2_schunk *frame, size_t *total) {
    if (frame->nchunks != 1 || frame->nbytes <= 0) {
        return fail_corrupt("Blosc2");
    }
    if ((uint64_t)frame->nbytes > job->out_capacity) {
        return fail_too_large("Blosc2", job);
    }
    *total = (size_t)frame->nbytes;
    size_t block_bytes = frame->blocksize > 0 ? (size_t)frame->blocksize : *total;
    bool *skipped = buffer_scratch(&w->skipped, divide_up(*total, block_bytes));
    TRY(allocated(skipped));
    for (size_t begin = 0; begin < *total; begin += block_bytes) {
        skipped[begin / block_bytes] =
            !job->wants_bytes(job, begin, smaller(begin + block_bytes, *total));
    }
    return expand_chunk(frame, 0, skipped, block_bytes, job->out, *total);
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

static h5reader_status decode_array(workspace *w, blosc2_schunk *frame, const array_layout *a) {
    size_t padded_bytes = a->blocks_in_chunk * a->block_bytes;
    unsigned char *padded = buffer_scratch(&w->padded, padded_bytes);
    bool *skipped = buffer_scratch(&w->skipped, a->blocks_in_chunk);
    if (padded == NULL || skipped == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (uint64_t chunk = 0; chunk < a->chunk_count; chunk++) {
        block_box b;
        for (uint64_t i = 0; i < a->blocks_in_chunk; i++) {
            skipped[i] = !locate_block(a, chunk, i, &b) || !is_wanted(a, &b);
        }
        TRY(expand_chunk(frame, (int64_t)chunk, skipped, a->block_bytes, padded, padded_bytes));
        for (uint64_t i = 0; i < a->blocks_in_chunk; i++) {
            if (!skipped[i] && locate_block(a, chunk, i, &b)) {
                place_block(
                    (placement){a->axis_count, a->item_bytes, a->block, a->shape, b.begin, b.end},
                    padded + i * a->block_bytes, a->job->out);
            }
        }
    }
    return H5READER_OK;
}

static h5reader_status decode_frame(workspace *w, const h5reader_decoding *job,
                                    blosc2_schunk *frame, size_t *total) {
    /* Caterva is the earlier name of b2nd. */
    int found = blosc2_meta_exists(frame, "b2nd");
    found = found >= 0 ? found : blosc2_meta_exists(frame, "caterva");
    if (found < 0) {
        return decode_plain(w, job, frame, total);
    }
    array_layout a = {.job = job};
    TRY(take_layout(frame, frame->metalayers[found], &a, total));
    return decode_array(w, frame, &a);
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    blosc2_schunk *frame =
        job->in_bytes < SHORTEST_FRAME
            ? NULL
            : blosc2_schunk_from_buffer((uint8_t *)job->in, (int64_t)job->in_bytes, false);
    if (frame == NULL) {
        return fail_corrupt("Blosc2");
    }
    h5reader_status status = decode_frame(state, job, frame, &result->bytes);
    blosc2_schunk_free(frame);
    return status;
}

static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context, (void)parameters, (void)count;
    return H5READER_CODEC_DECODES_BLOCKS;
}

const h5reader_codec blosc2_frame_codec = {.struct_size = sizeof(h5reader_codec),
                                           .decode = decode,
                                           .create_state = create_workspace,
                                           .free_state = free_workspace,
                                           .examine = examine};
#endif
