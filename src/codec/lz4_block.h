/* One raw LZ4 block, as the LZ4 and bitshuffle filters store them. */
#ifndef H5READER_CODEC_LZ4_BLOCK_H
#define H5READER_CODEC_LZ4_BLOCK_H

#include <stdbool.h>
#include <stddef.h>

#if H5READER_HAVE_LZ4
#include <limits.h>
#include <lz4.h>

/* False unless it decodes to exactly `out_bytes`. */
static inline bool expand_lz4_block(const unsigned char *in, size_t in_bytes, unsigned char *out,
                                    size_t out_bytes) {
    return in_bytes <= INT_MAX && out_bytes <= INT_MAX &&
           LZ4_decompress_safe((const char *)in, (char *)out, (int)in_bytes, (int)out_bytes) ==
               (int)out_bytes;
}
#endif

#endif
