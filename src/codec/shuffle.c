#include "codec/shuffle.h"

#include "codec/built_in.h"

static inline void interleave(const unsigned char *restrict planes, size_t plane_bytes,
                              size_t element_bytes, size_t count, unsigned char *restrict out) {
    for (size_t i = 0; i < count; i++) {
        for (size_t b = 0; b < element_bytes; b++) {
            out[i * element_bytes + b] = planes[b * plane_bytes + i];
        }
    }
}

void unshuffle_portably(const unsigned char *planes, size_t plane_bytes, size_t element_bytes,
                        size_t count, unsigned char *out) {
    if (element_bytes == 4) {
        interleave(planes, plane_bytes, 4, count, out);
    } else if (element_bytes == 8) {
        interleave(planes, plane_bytes, 8, count, out);
    } else {
        interleave(planes, plane_bytes, element_bytes, count, out);
    }
}

#ifdef __SSE2__
#include <emmintrin.h>

enum { LANES = 16 };

/* Interleaving the first half of the vectors with the second, log2(width) times, transposes them.
 */
static inline __attribute__((always_inline)) void transpose(const unsigned char *planes,
                                                            size_t plane_bytes, size_t width,
                                                            size_t count, unsigned char *out) {
    for (size_t i = 0; i < count; i += LANES) {
        __m128i rows[8] = {0};
        __m128i mixed[8] = {0};
#pragma GCC unroll 8
        for (size_t b = 0; b < width; b++) {
            rows[b] = _mm_loadu_si128((const __m128i *)(planes + b * plane_bytes + i));
        }
#pragma GCC unroll 3
        for (size_t step = 1; step < width; step *= 2) {
#pragma GCC unroll 4
            for (size_t b = 0; b < width / 2; b++) {
                mixed[2 * b] = _mm_unpacklo_epi8(rows[b], rows[b + width / 2]);
                mixed[2 * b + 1] = _mm_unpackhi_epi8(rows[b], rows[b + width / 2]);
            }
#pragma GCC unroll 8
            for (size_t b = 0; b < width; b++) {
                rows[b] = mixed[b];
            }
        }
#pragma GCC unroll 8
        for (size_t b = 0; b < width; b++) {
            _mm_storeu_si128((__m128i *)(out + i * width + b * LANES), rows[b]);
        }
    }
}

/* Returns how many elements it did. */
static size_t unshuffle_vectors(const unsigned char *planes, size_t plane_bytes,
                                size_t element_bytes, size_t count, unsigned char *out) {
    count -= count % LANES;
    switch (element_bytes) {
    case 2:
        transpose(planes, plane_bytes, 2, count, out);
        return count;
    case 4:
        transpose(planes, plane_bytes, 4, count, out);
        return count;
    case 8:
        transpose(planes, plane_bytes, 8, count, out);
        return count;
    default:
        return 0;
    }
}
#endif

void unshuffle(const unsigned char *planes, size_t plane_bytes, size_t element_bytes, size_t count,
               unsigned char *out) {
    size_t done = 0;
#ifdef __SSE2__
    done = unshuffle_vectors(planes, plane_bytes, element_bytes, count, out);
#endif
    unshuffle_portably(planes + done, plane_bytes, element_bytes, count - done,
                       out + done * element_bytes);
}

/* The one parameter is the element size. Bytes after the last whole element are not shuffled. */
static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    size_t element_bytes = parameter_at(job->parameters, job->parameter_count, 0);
    result->bytes = job->in_bytes;
    if (element_bytes <= 1 || job->in_bytes < element_bytes) {
        result->data = job->in;
        return H5READER_OK;
    }
    if (job->in_bytes > job->out_capacity) {
        return fail_too_large("shuffled", job);
    }
    size_t count = job->in_bytes / element_bytes;
    size_t shuffled = count * element_bytes;
    unshuffle(job->in, count, element_bytes, count, job->out);
    memcpy(job->out + shuffled, job->in + shuffled, job->in_bytes - shuffled);
    return H5READER_OK;
}

const h5reader_codec shuffle_codec = {.struct_size = sizeof(h5reader_codec), .decode = decode};
