/* Copies a decoded block to its place in a larger array. Both are in row-major order. */
#ifndef H5READER_CODEC_PLACEMENT_H
#define H5READER_CODEC_PLACEMENT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    size_t axis_count, element_bytes;
    const uint64_t *block_shape, *array_shape;
    const uint64_t *begin, *end; /* the box of the array that the block's first corner fills */
} placement;

/* `from` and `to` are the positions, in the block and in the array, on the axes before k. */
static inline void place_rows(const placement *p, const unsigned char *block, unsigned char *array,
                              size_t k, uint64_t from, uint64_t to) {
    from *= p->block_shape[k];
    to = to * p->array_shape[k] + p->begin[k];
    uint64_t length = p->end[k] - p->begin[k];
    if (k + 1 == p->axis_count) {
        memcpy(array + to * p->element_bytes, block + from * p->element_bytes,
               length * p->element_bytes);
        return;
    }
    for (uint64_t i = 0; i < length; i++) {
        place_rows(p, block, array, k + 1, from + i, to + i);
    }
}

static inline void place_block(placement p, const unsigned char *block, unsigned char *array) {
    place_rows(&p, block, array, 0, 0, 0);
}

#endif
