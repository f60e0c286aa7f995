/* The bitshuffle filter. It transposes the bits of each block of elements, and may compress each
 * block. A compressed chunk starts with its decoded size (8 bytes) and the bytes of a block (4),
 * and each block follows its stored length (4). The last block is cut to a multiple of 8 elements,
 * and the elements after it are stored as they are. */
#include "codec/bit_transpose.h"
#include "codec/built_in.h"
#include "codec/framing.h"
#include "codec/lz4_block.h"

#if H5READER_HAVE_ZSTD
#include <zstd.h>
#endif

enum { ELEMENT_BYTES_PARAMETER = 2, BLOCK_PARAMETER = 3, COMPRESSOR_PARAMETER = 4 };
enum { UNCOMPRESSED = 0, WITH_LZ4 = 2, WITH_ZSTD = 3 };

typedef struct {
    buffer scratch; /* two blocks */
    void *zstd;
} workspace;

typedef struct {
    unsigned compressor;
    uint64_t element_bytes, total_bytes, block_bytes;
} layout;

static void *create_workspace(void *context) {
    (void)context;
    return calloc(1, sizeof(workspace));
}

static void free_workspace(void *state) {
    workspace *w = state;
#if H5READER_HAVE_ZSTD
    ZSTD_freeDCtx(w->zstd);
#endif
    buffer_free(&w->scratch);
    free(w);
}

/* The format fixes this rule, since a file need not record the size that it gave. */
static uint64_t default_block_elements(uint64_t element_bytes) {
    return larger(8192 / element_bytes / 8 * 8, 128);
}

static h5reader_status take_layout(const h5reader_decoding *job, frame_reader *in, layout *l) {
    const unsigned *parameters = job->parameters;
    l->compressor = parameter_at(parameters, job->parameter_count, COMPRESSOR_PARAMETER);
    l->element_bytes = parameter_at(parameters, job->parameter_count, ELEMENT_BYTES_PARAMETER);
    l->total_bytes = job->in_bytes;
    if (l->element_bytes == 0) {
        return fail_corrupt("bitshuffle");
    }
    uint64_t block = parameter_at(parameters, job->parameter_count, BLOCK_PARAMETER);
    if (l->compressor != UNCOMPRESSED) {
        l->total_bytes = take_number(in, 8);
        block = take_number(in, 4) / l->element_bytes;
    }
    if (l->total_bytes > job->out_capacity) {
        return fail_too_large("bitshuffle", job);
    }
    l->block_bytes =
        (block > 0 ? block : default_block_elements(l->element_bytes)) * l->element_bytes;
    return in->overrun || block % 8 != 0 || l->total_bytes % l->element_bytes != 0
               ? fail_corrupt("bitshuffle")
               : H5READER_OK;
}

static h5reader_status expand_block(workspace *w, unsigned compressor, const unsigned char *stored,
                                    size_t stored_bytes, size_t bytes) {
#if H5READER_HAVE_LZ4
    if (compressor == WITH_LZ4 && expand_lz4_block(stored, stored_bytes, w->scratch.data, bytes)) {
        return H5READER_OK;
    }
#endif
#if H5READER_HAVE_ZSTD
    if (compressor == WITH_ZSTD) {
        w->zstd = w->zstd != NULL ? w->zstd : ZSTD_createDCtx();
        if (w->zstd == NULL) {
            return FAIL(H5READER_ERROR_MEMORY, "out of memory for a decompressor");
        }
        if (ZSTD_decompressDCtx(w->zstd, w->scratch.data, bytes, stored, stored_bytes) == bytes) {
            return H5READER_OK;
        }
    }
#endif
    (void)w, (void)compressor, (void)stored, (void)stored_bytes, (void)bytes;
    return fail_corrupt("bitshuffle");
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    workspace *w = state;
    frame_reader in = {job->in, job->in_bytes, false};
    layout l;
    TRY(take_layout(job, &in, &l));
    size_t tail_bytes = l.total_bytes % (8 * l.element_bytes);
    size_t transposed = l.total_bytes - tail_bytes;
    unsigned char *scratch = buffer_scratch(&w->scratch, 2 * smaller(l.block_bytes, transposed));
    TRY(allocated(scratch));
    for (size_t done = 0, bytes = 0; done < transposed; done += bytes) {
        bytes = smaller(l.block_bytes, transposed - done);
        size_t stored_bytes = 0;
        const unsigned char *rows =
            l.compressor == UNCOMPRESSED ? take_bytes(&in, bytes) : take_block(&in, &stored_bytes);
        if (rows == NULL) {
            return fail_corrupt("bitshuffle");
        }
        if (!job->wants_bytes(job, done, done + bytes)) {
            continue;
        }
        if (l.compressor != UNCOMPRESSED) {
            TRY(expand_block(w, l.compressor, rows, stored_bytes, bytes));
            rows = scratch;
        }
        untranspose_bits(rows, bytes / l.element_bytes, l.element_bytes, scratch + bytes,
                         job->out + done);
    }
    const unsigned char *tail = take_bytes(&in, tail_bytes);
    if (tail == NULL) {
        return fail_corrupt("bitshuffle");
    }
    memcpy(job->out + transposed, tail, tail_bytes);
    result->bytes = l.total_bytes;
    return H5READER_OK;
}

static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context;
    unsigned compressor = parameter_at(parameters, count, COMPRESSOR_PARAMETER);
    bool is_built = compressor == UNCOMPRESSED || (compressor == WITH_LZ4 && H5READER_HAVE_LZ4) ||
                    (compressor == WITH_ZSTD && H5READER_HAVE_ZSTD);
    return is_built ? H5READER_CODEC_DECODES_BLOCKS : H5READER_CODEC_DECLINES;
}

const h5reader_codec bitshuffle_codec = {.struct_size = sizeof(h5reader_codec),
                                         .decode = decode,
                                         .create_state = create_workspace,
                                         .free_state = free_workspace,
                                         .examine = examine};
