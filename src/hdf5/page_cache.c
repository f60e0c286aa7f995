#include "hdf5/page_cache.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <string.h>

/* Longer pieces are mostly the nodes of chunk indexes, whose neighbours are data. */
enum { LONGEST_PIECE = 1024 };

static bool holds(const cached_stretch *s, h5reader_range piece) {
    return s->extent.begin <= piece.begin && piece.end <= s->extent.end;
}

/* The stretch that holds the piece, or else the one unused for longest. */
static cached_stretch *stretch_for(page_cache *cache, h5reader_range piece) {
    cached_stretch *oldest = cache->stretches;
    for (size_t i = 0; i < CACHED_STRETCHES; i++) {
        cached_stretch *s = &cache->stretches[i];
        if (holds(s, piece)) {
            return s;
        }
        oldest = s->last_use < oldest->last_use ? s : oldest;
    }
    return oldest;
}

h5reader_status page_cache_read(page_cache *cache, uint64_t file_size, h5reader_range piece,
                                void *out, page_reader read, void *context) {
    uint64_t bytes = piece.end - piece.begin;
    if (bytes == 0 || bytes > LONGEST_PIECE || piece.begin > file_size || piece.end > file_size) {
        return read(context, piece.begin, bytes, out);
    }
    cached_stretch *s = stretch_for(cache, piece);
    if (!holds(s, piece)) {
        uint64_t begin = piece.begin - piece.begin % CACHED_PAGE_BYTES;
        uint64_t end =
            smaller(divide_up(piece.end, CACHED_PAGE_BYTES) * CACHED_PAGE_BYTES, file_size);
        s->extent = (h5reader_range){0, 0};
        TRY(read(context, begin, end - begin, s->bytes));
        s->extent = (h5reader_range){begin, end};
    }
    s->last_use = ++cache->uses;
    memcpy(out, s->bytes + (piece.begin - s->extent.begin), bytes);
    return H5READER_OK;
}
