#include "hdf5/page_cache.h"

#include "base/arithmetic.h"
#include "base/memory.h"

/* The bandwidth that is assumed until a page proves slower: 500 MB/s. */
enum { ASSUMED_NANOSECONDS_A_BYTE = 2 };

/* A quicker source is a local one, whose kernel reads ahead where that pays. */
enum { LEAST_NANOSECONDS_OF_LATENCY = 100000 };

void page_cache_start(page_cache *cache, bool is_file) {
    cache->page_bytes = SMALLEST_PAGE_BYTES;
    cache->longest_page = LARGEST_PAGE_BYTES;
    cache->latency = UINT64_MAX;
    cache->awaited_times = is_file ? 3 : 1;
}

static void resize_pages(page_cache *cache, uint64_t bytes, uint64_t nanoseconds) {
    /* A quick request may only have met a cache, so three slow ones in a row outweigh it. */
    if (nanoseconds < LEAST_NANOSECONDS_OF_LATENCY) {
        page_cache_start(cache, true);
        return;
    }
    cache->latency = smaller(nanoseconds, cache->latency);
    if (bytes > UINT64_C(2) * SMALLEST_PAGE_BYTES && nanoseconds > 4 * cache->latency) {
        cache->longest_page = bytes / (nanoseconds / cache->latency - 1);
    }
    cache->awaited_times -= cache->awaited_times > 0;
    uint64_t worth = smaller(cache->latency / ASSUMED_NANOSECONDS_A_BYTE, cache->longest_page);
    cache->page_bytes = SMALLEST_PAGE_BYTES;
    while (cache->awaited_times == 0 && 2 * cache->page_bytes <= worth) {
        cache->page_bytes *= 2;
    }
}

static bool holds(const cached_stretch *s, h5reader_extent piece) {
    return s->extent.begin <= piece.offset && piece.offset + piece.bytes <= s->extent.end;
}

static void empty(cached_stretch *s) {
    free(s->bytes);
    *s = (cached_stretch){0};
}

/* Empties the stretches unused for longest, until one is free and `bytes` more fit. */
static cached_stretch *make_room(page_cache *cache, uint64_t bytes) {
    for (;;) {
        cached_stretch *unused = NULL;
        cached_stretch *oldest = NULL;
        uint64_t held = bytes;
        for (cached_stretch *s = cache->stretches; s < cache->stretches + CACHED_STRETCHES; s++) {
            held += s->extent.end - s->extent.begin;
            if (s->bytes == NULL) {
                unused = s;
            } else if (oldest == NULL || s->last_use < oldest->last_use) {
                oldest = s;
            }
        }
        if (oldest == NULL || (unused != NULL && held <= MOST_CACHED_BYTES)) {
            return unused;
        }
        empty(oldest);
    }
}

static h5reader_status load(page_cache *cache, h5reader_range extent, page_reader read,
                            void *context, cached_stretch **loaded) {
    uint64_t bytes = extent.end - extent.begin;
    cached_stretch *s = make_room(cache, bytes);
    TRY(allocated(s->bytes = allocate(bytes, 1)));
    uint64_t nanoseconds = 0;
    h5reader_status status =
        read(context, (h5reader_extent){extent.begin, bytes, s->bytes}, &nanoseconds);
    if (status != H5READER_OK) {
        empty(s);
        return status;
    }
    s->extent = extent;
    *loaded = s;
    resize_pages(cache, bytes, nanoseconds);
    return H5READER_OK;
}

h5reader_status page_cache_read(page_cache *cache, uint64_t file_size, h5reader_extent piece,
                                page_reader read, void *context) {
    uint64_t end = saturating_sum(piece.offset, piece.bytes);
    bool is_within = piece.bytes > 0 && end <= file_size;
    cached_stretch *s = NULL;
    for (size_t i = 0; is_within && s == NULL && i < CACHED_STRETCHES; i++) {
        s = holds(&cache->stretches[i], piece) ? &cache->stretches[i] : NULL;
    }
    /* Longer pieces are mostly the nodes of chunk indexes, whose neighbours are data. */
    if (s == NULL && (!is_within || piece.bytes > cache->page_bytes / 4)) {
        return read(context, piece, &(uint64_t){0});
    }
    if (s == NULL) {
        uint64_t begin = piece.offset - piece.offset % cache->page_bytes;
        end = larger(begin + cache->page_bytes,
                     divide_up(end, SMALLEST_PAGE_BYTES) * SMALLEST_PAGE_BYTES);
        TRY(load(cache, (h5reader_range){begin, smaller(end, file_size)}, read, context, &s));
    }
    s->last_use = ++cache->uses;
    memcpy(piece.out, s->bytes + (piece.offset - s->extent.begin), piece.bytes);
    return H5READER_OK;
}

void page_cache_free(page_cache *cache) {
    for (size_t i = 0; i < CACHED_STRETCHES; i++) {
        empty(&cache->stretches[i]);
    }
}
