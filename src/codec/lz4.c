/* The LZ4 filter: the decoded size (8 bytes) and the block size (4), then each block behind its
 * stored length (4). A block that did not shrink is stored as it is. */
#include "codec/built_in.h"
#include "codec/framing.h"
#include "codec/lz4_block.h"

#if H5READER_HAVE_LZ4
static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    frame_reader in = {job->in, job->in_bytes, false};
    uint64_t total = take_number(&in, 8);
    uint64_t block_bytes = take_number(&in, 4);
    if (total > job->out_capacity) {
        return fail_too_large("LZ4", job);
    }
    if (block_bytes == 0) {
        return fail_corrupt("LZ4");
    }
    for (uint64_t done = 0; done < total; done += block_bytes) {
        size_t bytes = smaller(block_bytes, total - done);
        size_t stored_bytes = 0;
        const unsigned char *stored = take_block(&in, &stored_bytes);
        if (stored == NULL) {
            return fail_corrupt("LZ4");
        }
        if (!job->wants_bytes(job, done, done + bytes)) {
            continue;
        }
        if (stored_bytes == bytes) {
            memcpy(job->out + done, stored, bytes);
        } else if (!expand_lz4_block(stored, stored_bytes, job->out + done, bytes)) {
            return fail_corrupt("LZ4");
        }
    }
    result->bytes = total;
    return H5READER_OK;
}

/* The one parameter is the block size. It defaults to 1 GiB, which makes a chunk one block. */
static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context;
    unsigned block_bytes = parameter_at(parameters, count, 0);
    return block_bytes > 0 && block_bytes < GIB ? H5READER_CODEC_DECODES_BLOCKS
                                                : H5READER_CODEC_DECODES_WHOLE;
}

const h5reader_codec lz4_codec = {
    .struct_size = sizeof(h5reader_codec), .decode = decode, .examine = examine};
#endif
