/* The chunk decoder, on any pipeline: arbitrary stored bytes never take it out of bounds, and
 * whatever a plain encoder writes comes back unchanged. */
#include "decode/filters.h"
#include "input.h"

#include <libdeflate.h>
#include <string.h>

enum { MOST_STEPS = 4, MOST_BYTES = 4096, ROOM = 2 * MOST_BYTES };
enum { GZIP = 1, SHUFFLE = 2, FLETCHER32 = 3 };

static pipeline take_pipeline(input *in, size_t element_bytes) {
    pipeline filters = {0};
    for (size_t count = take_byte(in) % (MOST_STEPS + 1); count > 0; count--) {
        uint8_t choice = take_byte(in);
        unsigned shuffled_by = choice < 128 ? (unsigned)element_bytes : take_byte(in);
        bool has_codec = false;
        REQUIRE(pipeline_add(&filters, 1 + choice % 3, &shuffled_by, 1, &has_codec) == H5READER_OK);
        REQUIRE(has_codec);
    }
    return filters;
}

static size_t shuffle(const uint8_t *from, size_t size, size_t element_bytes, uint8_t *to) {
    memcpy(to, from, size);
    size_t count = element_bytes > 0 ? size / element_bytes : 0;
    for (size_t i = 0; i < count * element_bytes; i++) {
        to[i % element_bytes * count + i / element_bytes] = from[i];
    }
    return size;
}

/* Sums of big-endian words in ones' complement, stored little-endian. */
static size_t add_checksum(const uint8_t *from, size_t size, uint8_t *to) {
    uint32_t low = 0;
    uint32_t high = 0;
    for (size_t i = 0; i < size; i += 2) {
        low += from[i] * 256U + (i + 1 < size ? from[i + 1] : 0);
        low -= low > 65535 ? 65535 : 0;
        high += low;
        high -= high > 65535 ? 65535 : 0;
    }
    memcpy(to, from, size);
    memcpy(to + size, (uint8_t[]){low % 256, low / 256, high % 256, high / 256}, 4);
    return size + 4;
}

static size_t encode(const pipeline *filters, uint32_t skipped, uint8_t bytes[ROOM], size_t size) {
    static struct libdeflate_compressor *deflater;
    deflater = deflater ? deflater : libdeflate_alloc_compressor(1);
    for (size_t i = 0; i < filters->count; i++) {
        uint8_t before[ROOM];
        memcpy(before, bytes, size);
        if (skipped >> i & 1U) {
            continue;
        }
        if (filters->steps[i].codec->info.filter_id == GZIP) {
            size = libdeflate_zlib_compress(deflater, before, size, bytes, ROOM);
        } else if (filters->steps[i].codec->info.filter_id == SHUFFLE) {
            size = shuffle(before, size, filters->steps[i].parameters[0], bytes);
        } else {
            size = add_checksum(before, size, bytes);
        }
    }
    return size;
}

/* The stored bytes get an allocation of their own, so that the sanitizer sees any overrun. */
static h5reader_status decode(const pipeline *filters, stored_chunk chunk, size_t element_bytes,
                              uint8_t *out, size_t out_bytes) {
    uint8_t *copy = malloc(chunk.bytes);
    REQUIRE(copy);
    chunk.data = memcpy(copy, chunk.data, chunk.bytes);
    decoder state = {0};
    fetched result;
    h5reader_status status = decode_chunk(
        &state, filters, chunk,
        &(chunk_demand){.chunk_bytes = out_bytes, .element_bytes = element_bytes}, &result);
    for (size_t i = 0; status == H5READER_OK && i < out_bytes; i++) {
        size_t shuffled = i % element_bytes * result.plane_bytes + i / element_bytes;
        out[i] = result.data[result.form == FETCHED_SHUFFLED ? shuffled : i];
    }
    decoder_free(&state);
    free(copy);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    size_t element_bytes = 1 + take_byte(&in) % 16;
    pipeline filters = take_pipeline(&in, element_bytes);
    uint32_t skipped = take_byte(&in);
    size_t claimed_bytes = element_bytes * (1 + take_byte(&in));
    uint8_t damage = take_byte(&in);
    size_t chunk_bytes = in.size - in.size % element_bytes;
    if (chunk_bytes == 0 || in.size > MOST_BYTES) {
        pipeline_free(&filters);
        return 0;
    }
    uint8_t out[MOST_BYTES];
    h5reader_status status =
        decode(&filters, (stored_chunk){.data = in.data, .bytes = in.size, .skipped = skipped},
               element_bytes, out, claimed_bytes);
    REQUIRE(status == H5READER_OK || status == H5READER_ERROR_FORMAT);

    uint8_t stored[ROOM];
    memcpy(stored, in.data, chunk_bytes);
    stored_chunk chunk = {.data = stored,
                          .bytes = encode(&filters, skipped, stored, chunk_bytes),
                          .skipped = skipped};
    REQUIRE(decode(&filters, chunk, element_bytes, out, chunk_bytes) == H5READER_OK);
    REQUIRE(memcmp(out, in.data, chunk_bytes) == 0);
    REQUIRE(decode(&filters, chunk, element_bytes, out, claimed_bytes) ==
            (claimed_bytes == chunk_bytes ? H5READER_OK : H5READER_ERROR_FORMAT));

    stored[damage % chunk.bytes] ^= 1U;
    status = decode(&filters, chunk, element_bytes, out, chunk_bytes);
    size_t last = filters.count - 1;
    bool is_checked = filters.count > 0 &&
                      filters.steps[last].codec->info.filter_id == FLETCHER32 &&
                      !(skipped >> last & 1U);
    REQUIRE(status == H5READER_ERROR_FORMAT || (status == H5READER_OK && !is_checked));
    pipeline_free(&filters);
    return 0;
}
