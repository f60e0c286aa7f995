/* The Zstandard filter: one zstd frame. */
#include "codec/built_in.h"

#if H5READER_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

static void *create_context(void *context) {
    (void)context;
    return ZSTD_createDCtx();
}

static void free_context(void *context) {
    ZSTD_freeDCtx(context);
}

static h5reader_status decode(void *context, const h5reader_decoding *job,
                              h5reader_decoded *result) {
    result->bytes =
        ZSTD_decompressDCtx(context, job->out, job->out_capacity, job->in, job->in_bytes);
    if (ZSTD_getErrorCode(result->bytes) == ZSTD_error_dstSize_tooSmall) {
        return fail_too_large("zstd", job);
    }
    return ZSTD_isError(result->bytes) ? fail_corrupt("zstd") : H5READER_OK;
}

const h5reader_codec zstd_codec = {.struct_size = sizeof(h5reader_codec),
                                   .decode = decode,
                                   .create_state = create_context,
                                   .free_state = free_context};
#endif
