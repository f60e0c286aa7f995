/* Undoes the shuffle filter, which stores byte b of every element in plane b. */
#ifndef H5READER_CODEC_SHUFFLE_H
#define H5READER_CODEC_SHUFFLE_H

#include <stddef.h>

/* Rebuilds `count` elements; `planes` points at the first one's byte in plane 0. */
void unshuffle(const unsigned char *planes, size_t plane_bytes, size_t element_bytes, size_t count,
               unsigned char *out);

/* The same without vector instructions. */
void unshuffle_portably(const unsigned char *planes, size_t plane_bytes, size_t element_bytes,
                        size_t count, unsigned char *out);

#endif
