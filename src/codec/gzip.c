/* HDF5's deflate filter: one zlib stream. */
#include "codec/built_in.h"

#include <libdeflate.h>

static void *create_inflater(void *context) {
    (void)context;
    return libdeflate_alloc_decompressor();
}

static void free_inflater(void *inflater) {
    libdeflate_free_decompressor(inflater);
}

static h5reader_status decode(void *inflater, const h5reader_decoding *job,
                              h5reader_decoded *result) {
    size_t consumed = 0;
    enum libdeflate_result outcome = libdeflate_zlib_decompress_ex(
        inflater, job->in, job->in_bytes, job->out, job->out_capacity, &consumed, &result->bytes);
    if (outcome == LIBDEFLATE_INSUFFICIENT_SPACE) {
        return fail_too_large("gzip", job);
    }
    return outcome == LIBDEFLATE_SUCCESS ? H5READER_OK : fail_corrupt("gzip");
}

const h5reader_codec gzip_codec = {.struct_size = sizeof(h5reader_codec),
                                   .decode = decode,
                                   .create_state = create_inflater,
                                   .free_state = free_inflater};
