/* Eight rows make one plane of the byte shuffle. One byte from each row is a matrix of 8 by 8 bits,
 * whose transpose is eight neighbouring bytes of that plane. A vector transposes 16 such matrices
 * at once, with shifts and masks that every processor's vector unit has. */
#include "codec/bit_transpose.h"

#include "base/arithmetic.h"
#include "codec/shuffle.h"

typedef uint64_t vector __attribute__((vector_size(16)));

/* So many columns of the rows are transposed, and then interleaved while they are in the cache. */
enum { STRIP_COLUMNS = 256 };

/* Swaps the two off-diagonal quarters of every square of 2 * `side` bits. */
static inline __attribute__((always_inline)) void swap_quarters(vector *rows, unsigned side,
                                                                uint64_t low_bits) {
#pragma GCC unroll 8
    for (unsigned k = 0; k < 8; k++) {
        if ((k & side) == 0) {
            vector difference = (rows[k] >> side ^ rows[k + side]) & low_bits;
            rows[k + side] ^= difference;
            rows[k] ^= difference << side;
        }
    }
}

/* `columns` is at most a vector's bytes. `out` has rows of STRIP_COLUMNS. */
static inline __attribute__((always_inline)) void
transpose_columns(const unsigned char *in, size_t row_bytes, size_t columns, unsigned char *out) {
    vector rows[8] = {0};
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) {
        memcpy(&rows[k], in + k * row_bytes, columns);
    }
    swap_quarters(rows, 4, UINT64_C(0x0F0F0F0F0F0F0F0F));
    swap_quarters(rows, 2, UINT64_C(0x3333333333333333));
    swap_quarters(rows, 1, UINT64_C(0x5555555555555555));
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) {
        memcpy(out + k * STRIP_COLUMNS, &rows[k], sizeof(vector));
    }
}

static void rebuild_plane(const unsigned char *rows, size_t row_bytes, unsigned char *plane) {
    unsigned char strip[8 * STRIP_COLUMNS];
    for (size_t first = 0; first < row_bytes; first += STRIP_COLUMNS) {
        size_t columns = smaller(STRIP_COLUMNS, row_bytes - first);
        size_t done = 0;
        for (; done + sizeof(vector) <= columns; done += sizeof(vector)) {
            transpose_columns(rows + first + done, row_bytes, sizeof(vector), strip + done);
        }
        if (done < columns) {
            transpose_columns(rows + first + done, row_bytes, columns - done, strip + done);
        }
        unshuffle(strip, STRIP_COLUMNS, 8, columns, plane + 8 * first);
    }
}

void untranspose_bits(const unsigned char *rows, size_t count, size_t element_bytes,
                      unsigned char *scratch, unsigned char *out) {
    unsigned char *planes = element_bytes > 1 ? scratch : out;
    for (size_t b = 0; b < element_bytes; b++) {
        rebuild_plane(rows + b * count, count / 8, planes + b * count);
    }
    if (element_bytes > 1) {
        unshuffle(planes, count, element_bytes, count, out);
    }
}
