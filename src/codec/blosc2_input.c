#include "codec/blosc2_input.h"

#include "codec/built_in.h"
#include "codec/framing.h"

/* Offsets in the frame's header, whose numbers are big-endian. */
enum { FRAME_HEADER_BYTES_AT = 11, FRAME_CHUNK_BYTES_AT = 39 };

/* Offsets in the chunk's header, whose numbers are little-endian. */
enum {
    VERSION_AT = 0,
    FLAGS_AT = 2,
    ITEM_BYTES_AT = 3,
    DECODED_BYTES_AT = 4,
    BLOCK_BYTES_AT = 8,
    CHUNK_BYTES_AT = 12,
    SPECIAL_FLAGS_AT = 31, /* a dictionary, one repeated value, and the like */
    CHUNK_HEADER_BYTES = 32
};
enum { NEWEST_VERSION = 5, HAS_LONG_HEADER = 0x05, IS_UNCOMPRESSED = 0x02, IS_UNSPLIT = 0x10 };

#define FIRST_REQUEST (4 * KIB)

/* Smaller blocks are not worth a request each. */
#define SMALLEST_BLOCK (16 * KIB)

static uint32_t little_endian(const unsigned char *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static uint64_t big_endian(const unsigned char *at, size_t bytes) {
    return take_number(&(frame_reader){at, bytes, false}, bytes);
}

static h5reader_status fetch_in_chunk(const frame_input *f, size_t begin, size_t end) {
    size_t offset = (size_t)(f->chunk - f->job->in);
    return f->job->fetch(f->job, offset + begin, offset + end);
}

h5reader_status frame_fetch_whole(frame_input *f) {
    bool was_whole = f->is_whole;
    f->is_whole = true;
    return was_whole ? H5READER_OK : f->job->fetch(f->job, 0, f->job->in_bytes);
}

static size_t block_count(const frame_input *f) {
    return divide_up(f->decoded_bytes, f->block_bytes);
}

static size_t first_block_at(const frame_input *f) {
    return CHUNK_HEADER_BYTES + (f->chunk[FLAGS_AT] & IS_UNCOMPRESSED ? 0 : 4 * block_count(f));
}

/* Describes the chunk, if the frame is the usual one. */
static bool take_headers(frame_input *f) {
    const unsigned char *in = f->job->in;
    uint64_t header_bytes = big_endian(in + FRAME_HEADER_BYTES_AT, 4);
    if (header_bytes > FIRST_REQUEST - CHUNK_HEADER_BYTES) {
        return false;
    }
    f->chunk = in + header_bytes;
    f->chunk_bytes = little_endian(f->chunk + CHUNK_BYTES_AT);
    f->decoded_bytes = little_endian(f->chunk + DECODED_BYTES_AT);
    f->block_bytes = little_endian(f->chunk + BLOCK_BYTES_AT);
    return f->chunk_bytes == big_endian(in + FRAME_CHUNK_BYTES_AT, 8) &&
           f->chunk_bytes < f->job->in_bytes - header_bytes &&
           f->chunk[VERSION_AT] <= NEWEST_VERSION && f->chunk[SPECIAL_FLAGS_AT] == 0 &&
           (f->chunk[FLAGS_AT] & HAS_LONG_HEADER) == HAS_LONG_HEADER &&
           f->block_bytes >= SMALLEST_BLOCK && first_block_at(f) <= f->chunk_bytes;
}

h5reader_status frame_fetch_outline(frame_input *f, const h5reader_decoding *job) {
    *f = (frame_input){.job = job, .is_whole = job->fetch == NULL};
    if (job->fetch == NULL || job->in_bytes <= FIRST_REQUEST) {
        return frame_fetch_whole(f);
    }
    TRY(job->fetch(job, 0, FIRST_REQUEST));
    if (!take_headers(f)) {
        return frame_fetch_whole(f);
    }
    size_t header_bytes = (size_t)(f->chunk - job->in);
    TRY(job->fetch(job, FIRST_REQUEST, larger(header_bytes + first_block_at(f), FIRST_REQUEST)));
    return job->fetch(job, header_bytes + f->chunk_bytes, job->in_bytes);
}

/* A block is a stream for each byte of an item, or one in all. Each stream follows its length. A
 * negative length stands for a run of one value, and is followed by one byte. */
static bool holds_streams(frame_reader in, size_t count) {
    for (size_t i = 0; i < count && !in.overrun; i++) {
        const unsigned char *length = take_bytes(&in, 4);
        uint32_t bytes = length != NULL ? little_endian(length) : 0;
        take_bytes(&in, bytes > INT32_MAX ? 1 : bytes);
    }
    return !in.overrun;
}

static size_t block_start(const frame_input *f, size_t block) {
    return block < block_count(f) ? little_endian(f->chunk + CHUNK_HEADER_BYTES + 4 * block)
                                  : f->chunk_bytes;
}

h5reader_status frame_fetch_block(frame_input *f, size_t block) {
    if (f->is_whole || block >= block_count(f)) {
        return frame_fetch_whole(f);
    }
    size_t decoded = smaller(f->block_bytes, f->decoded_bytes - block * f->block_bytes);
    if (f->chunk[FLAGS_AT] & IS_UNCOMPRESSED) {
        size_t begin = CHUNK_HEADER_BYTES + block * f->block_bytes;
        return begin + decoded <= f->chunk_bytes ? fetch_in_chunk(f, begin, begin + decoded)
                                                 : frame_fetch_whole(f);
    }
    bool is_split = !(f->chunk[FLAGS_AT] & IS_UNSPLIT) && decoded == f->block_bytes;
    size_t streams = is_split ? f->chunk[ITEM_BYTES_AT] : 1;
    size_t begin = smaller(block_start(f, block), f->chunk_bytes);
    size_t end = smaller(begin + decoded + 4 * streams, f->chunk_bytes);
    /* A writer with threads stores the blocks in any order. */
    size_t next = block_start(f, block + 1);
    end = next > begin ? smaller(end, next) : end;
    TRY(fetch_in_chunk(f, begin, end));
    /* If the starts are damaged, c-blosc2 must not decode what an earlier chunk left in `in`. */
    return holds_streams((frame_reader){f->chunk + begin, end - begin, false}, streams)
               ? H5READER_OK
               : frame_fetch_whole(f);
}
