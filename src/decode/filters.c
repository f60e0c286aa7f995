#include "decode/filters.h"

#include "decode/shuffle.h"

#include <libdeflate.h>

enum { CHECKSUM_BYTES = 4, WORDS_BETWEEN_FOLDS = 65536 };

/* Modulo 65535, except that only 0 gives 0. */
static uint64_t fold(uint64_t sum) {
    return sum == 0 ? 0 : (sum - 1) % 65535 + 1;
}

uint32_t fletcher32(const unsigned char *data, size_t bytes) {
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t word = 0; word < bytes / 2;) {
        for (size_t end = smaller(word + WORDS_BETWEEN_FOLDS, bytes / 2); word < end; word++) {
            low += (uint64_t)data[2 * word] << 8 | data[2 * word + 1];
            high += low;
        }
        low = fold(low);
        high = fold(high);
    }
    if (bytes % 2 == 1) {
        low += (uint64_t)data[bytes - 1] << 8;
        high += low;
    }
    return (uint32_t)(fold(high) << 16 | fold(low));
}

static h5reader_status strip_checksum(stored_chunk *chunk) {
    if (chunk->bytes < CHECKSUM_BYTES) {
        return FAIL(H5READER_ERROR_FORMAT, "it is too short to hold its checksum");
    }
    chunk->bytes -= CHECKSUM_BYTES;
    const unsigned char *tail = chunk->data + chunk->bytes;
    uint32_t stored =
        tail[0] | (uint32_t)tail[1] << 8 | (uint32_t)tail[2] << 16 | (uint32_t)tail[3] << 24;
    uint32_t sum = fletcher32(chunk->data, chunk->bytes);
    uint32_t before_hdf5_1_6_3 = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
    if (stored != sum && stored != before_hdf5_1_6_3) {
        return FAIL(H5READER_ERROR_FORMAT, "its Fletcher-32 checksum does not match");
    }
    return H5READER_OK;
}

static unsigned char *spare_scratch(decoder *d, const stored_chunk *chunk, size_t bytes) {
    return buffer_scratch(&d->scratch[chunk->data == d->scratch[0].data], bytes);
}

static h5reader_status inflate_chunk(decoder *d, stored_chunk *chunk, size_t expected) {
    if (d->inflater == NULL) {
        d->inflater = libdeflate_alloc_decompressor();
    }
    if (d->inflater == NULL) {
        return FAIL(H5READER_ERROR_MEMORY, "out of memory for a decompressor");
    }
    unsigned char *out = spare_scratch(d, chunk, expected);
    TRY(allocated(out));
    size_t consumed = 0;
    size_t produced = 0;
    enum libdeflate_result result = libdeflate_zlib_decompress_ex(
        d->inflater, chunk->data, chunk->bytes, out, expected, &consumed, &produced);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "its gzip data is corrupt, or inflates to more than its size of %zu bytes",
                    expected);
    }
    if (result != LIBDEFLATE_SUCCESS) {
        return FAIL(H5READER_ERROR_FORMAT, "its gzip data is corrupt");
    }
    chunk->data = out;
    chunk->bytes = produced;
    return H5READER_OK;
}

static h5reader_status unshuffle_chunk(decoder *d, stored_chunk *chunk, size_t element_bytes) {
    if (element_bytes <= 1 || chunk->bytes < element_bytes) {
        return H5READER_OK;
    }
    unsigned char *out = spare_scratch(d, chunk, chunk->bytes);
    TRY(allocated(out));
    size_t count = chunk->bytes / element_bytes;
    size_t shuffled = count * element_bytes;
    unshuffle(chunk->data, count, element_bytes, count, out);
    memcpy(out + shuffled, chunk->data + shuffled, chunk->bytes - shuffled);
    chunk->data = out;
    return H5READER_OK;
}

static bool was_applied(const stored_chunk *chunk, size_t step) {
    return (chunk->skipped >> step & 1) == 0;
}

static size_t bytes_before_step(const pipeline *filters, const stored_chunk *chunk, size_t step,
                                size_t chunk_bytes) {
    for (size_t i = 0; i < step; i++) {
        if (was_applied(chunk, i) && filters->steps[i].kind == FILTER_FLETCHER32) {
            chunk_bytes += CHECKSUM_BYTES;
        }
    }
    return chunk_bytes;
}

h5reader_status decode_chunk(decoder *d, const pipeline *filters, stored_chunk chunk,
                             const chunk_demand *demand, fetched *out) {
    size_t chunk_bytes = demand->chunk_bytes;
    size_t element_bytes = demand->element_bytes;
    *out = (fetched){.form = FETCHED_PACKED, .plane_bytes = chunk_bytes / element_bytes};
    for (size_t step = filters->count; step-- > 0;) {
        if (!was_applied(&chunk, step)) {
            continue;
        }
        size_t shuffled_by = filters->steps[step].element_bytes;
        if (filters->steps[step].kind == FILTER_FLETCHER32) {
            TRY(strip_checksum(&chunk));
        } else if (filters->steps[step].kind == FILTER_GZIP) {
            TRY(inflate_chunk(d, &chunk, bytes_before_step(filters, &chunk, step, chunk_bytes)));
        } else if (step > 0 || shuffled_by != element_bytes ||
                   shuffled_by > LARGEST_SHUFFLED_ELEMENT) {
            TRY(unshuffle_chunk(d, &chunk, shuffled_by));
        } else if (shuffled_by > 1) {
            out->form = FETCHED_SHUFFLED;
        }
    }
    if (chunk.bytes != chunk_bytes) {
        return FAIL(H5READER_ERROR_FORMAT, "it decodes to %zu bytes, but its size is %zu",
                    chunk.bytes, chunk_bytes);
    }
    out->data = demand->room != NULL ? memcpy(demand->room, chunk.data, chunk_bytes) : chunk.data;
    return H5READER_OK;
}

void decoder_free(decoder *d) {
    if (d->inflater != NULL) {
        libdeflate_free_decompressor(d->inflater);
    }
    buffer_free(&d->scratch[0]);
    buffer_free(&d->scratch[1]);
}
