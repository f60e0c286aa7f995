/* Undoes the bit transpose of the bitshuffle filter. */
#ifndef H5READER_CODEC_BIT_TRANSPOSE_H
#define H5READER_CODEC_BIT_TRANSPOSE_H

#include <stddef.h>

/* Rebuilds `count` elements, a multiple of 8. Row 8b + k of `rows` holds bit k of byte b of every
 * element, the first element's in the lowest bit. `scratch` is as large as the elements are. */
void untranspose_bits(const unsigned char *rows, size_t count, size_t element_bytes,
                      unsigned char *scratch, unsigned char *out);

#endif
