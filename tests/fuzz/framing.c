/* The framing of the plugins' formats, with any parameters: stored bytes never take a codec out of
 * bounds, and a part of a chunk decodes to what the whole has there. */
#include "decode/filters.h"
#include "input.h"

#include <string.h>

enum { MOST_PARAMETERS = 8 };

static bool overlaps(const void *context, h5reader_range run) {
    uint64_t wanted = *(const uint64_t *)context;
    return run.begin <= wanted && wanted < run.end;
}

/* The input is a few choices, and then the stored chunk, which ends where its allocation does. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int filter_ids[] = {32000, 32001, 32004, 32008, 32015, 32026};
    static decoder state;
    input in = {data, size};
    int filter_id = filter_ids[take_byte(&in) % LENGTH_OF(filter_ids)];
    size_t width = 1 + take_byte(&in) % 16;
    uint64_t count = 1 + take_byte(&in);
    uint64_t wanted = take_byte(&in) % count;
    unsigned parameters[MOST_PARAMETERS];
    for (size_t i = 0; i < MOST_PARAMETERS; i++) {
        parameters[i] = take_byte(&in);
    }
    pipeline filters = {.axis_count = 1, .chunk_shape = &count};
    bool has_codec = false;
    REQUIRE(pipeline_add(&filters, filter_id, parameters, take_byte(&in) % (MOST_PARAMETERS + 1),
                         &has_codec) == H5READER_OK);
    stored_chunk stored = {.data = in.data, .bytes = in.size};
    chunk_demand whole = {.chunk_bytes = count * width, .element_bytes = width};
    chunk_demand part = whole;
    part.wants_run = overlaps;
    part.context = &wanted;
    whole.room = malloc(count * width);
    part.room = malloc(count * width);
    REQUIRE(whole.room && part.room);
    if (has_codec) {
        fetched out;
        h5reader_status of_whole = decode_chunk(&state, &filters, stored, &whole, &out);
        h5reader_status of_part = decode_chunk(&state, &filters, stored, &part, &out);
        REQUIRE(of_whole == H5READER_OK || of_whole == H5READER_ERROR_FORMAT);
        REQUIRE(of_part == H5READER_OK || of_part == H5READER_ERROR_FORMAT);
        /* LZ4 accepts a damaged match of offset 0, and then repeats what the output held before. */
        bool is_defined = filter_id == 32008 && parameters[4] == 0;
        REQUIRE(!is_defined || of_whole != H5READER_OK ||
                memcmp(whole.room + wanted * width, part.room + wanted * width, width) == 0);
    }
    free(whole.room);
    free(part.room);
    pipeline_free(&filters);
    return 0;
}
