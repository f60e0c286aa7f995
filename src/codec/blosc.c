/* The Blosc filter: one Blosc 1 buffer, whose blocks can be decoded one by one. */
#include "codec/built_in.h"

#if H5READER_HAVE_BLOSC
#include <blosc.h>

enum { COMPRESSOR_PARAMETER = 6 };

/* Blosc is asked for items, so this needs blocks of whole items. */
static bool decode_items(const h5reader_decoding *job, size_t item_bytes, size_t begin,
                         size_t end) {
    return blosc_getitem(job->in, (int)(begin / item_bytes), (int)((end - begin) / item_bytes),
                         job->out + begin) == (int)(end - begin);
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    size_t total = 0;
    size_t stored = 0;
    size_t block_bytes = 0;
    size_t item_bytes = 0;
    int flags = 0;
    if (job->in_bytes < BLOSC_MIN_HEADER_LENGTH) {
        return fail_corrupt("Blosc");
    }
    blosc_cbuffer_sizes(job->in, &total, &stored, &block_bytes);
    blosc_cbuffer_metainfo(job->in, &item_bytes, &flags);
    if (stored > job->in_bytes || blosc_cbuffer_validate(job->in, stored, &total) != 0 ||
        block_bytes == 0 || item_bytes == 0) {
        return fail_corrupt("Blosc");
    }
    if (total > job->out_capacity) {
        return fail_too_large("Blosc", job);
    }
    bool has_whole_items = block_bytes % item_bytes == 0 && total % item_bytes == 0;
    for (size_t begin = 0, end = 0; begin < total; begin = end + block_bytes) {
        for (end = begin; end < total;) {
            size_t next = smaller(end + block_bytes, total);
            if (has_whole_items && !job->wants_bytes(job, end, next)) {
                break;
            }
            end = next;
        }
        bool decoded = end - begin == total
                           ? blosc_decompress_ctx(job->in, job->out, total, 1) == (int)total
                           : begin == end || decode_items(job, item_bytes, begin, end);
        if (!decoded) {
            return fail_corrupt("Blosc");
        }
    }
    result->bytes = total;
    return H5READER_OK;
}

/* libblosc may have been built without some of its compressors. */
static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context;
    const char *name = NULL;
    int compressor = (int)parameter_at(parameters, count, COMPRESSOR_PARAMETER);
    return blosc_compcode_to_compname(compressor, &name) < 0 ? H5READER_CODEC_DECLINES
                                                             : H5READER_CODEC_DECODES_BLOCKS;
}

const h5reader_codec blosc_codec = {
    .struct_size = sizeof(h5reader_codec), .decode = decode, .examine = examine};
#endif
