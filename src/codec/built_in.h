/* The built-in codecs. One that needs an optional library is defined only if the build has it. */
#ifndef H5READER_CODEC_BUILT_IN_H
#define H5READER_CODEC_BUILT_IN_H

#include "base/arithmetic.h"
#include "base/memory.h"

#include <h5reader/codec.h>

extern const h5reader_codec gzip_codec, shuffle_codec, fletcher32_codec, lzf_codec, blosc_codec,
    lz4_codec, bitshuffle_codec, zstd_codec, blosc2_frame_codec;

uint32_t fletcher32(const unsigned char *data, size_t bytes);

/* A filter's parameter; 0 if the file does not give it. */
static inline unsigned parameter_at(const unsigned *parameters, size_t count, size_t index) {
    return index < count ? parameters[index] : 0;
}

static inline h5reader_status fail_corrupt(const char *format) {
    return FAIL(H5READER_ERROR_FORMAT, "its %s data is corrupt", format);
}

static inline h5reader_status fail_too_large(const char *format, const h5reader_decoding *job) {
    return FAIL(H5READER_ERROR_FORMAT,
                "its %s data is corrupt, or decodes to more than its size of %zu bytes", format,
                job->out_capacity);
}

#endif
