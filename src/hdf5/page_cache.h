/* HDF5 reads its structures in pieces of tens of bytes, most of them neighbours. So whole pages are
 * read, and the last few are kept. A page is as long as the source can deliver in the time that one
 * more request would take: 4 KiB from memory or a quick disk, and up to 4 MiB from a far server. */
#ifndef H5READER_HDF5_PAGE_CACHE_H
#define H5READER_HDF5_PAGE_CACHE_H

#include <h5reader/source.h>

enum {
    SMALLEST_PAGE_BYTES = 4096,
    LARGEST_PAGE_BYTES = 4 << 20,
    CACHED_STRETCHES = 8,
    MOST_CACHED_BYTES = 20 << 20
};

/* One page, and the rest of any piece that straddles its end. */
typedef struct {
    h5reader_range extent;
    uint64_t last_use;
    unsigned char *bytes;
} cached_stretch;

typedef struct {
    uint64_t page_bytes;
    uint64_t latency;       /* the least time in the present run of slow requests, in ns */
    unsigned awaited_times; /* of requests, before that is believed */
    uint64_t longest_page;  /* less than the largest, once long requests have proved slow */
    uint64_t uses;
    cached_stretch stretches[CACHED_STRETCHES];
} page_cache;

/* Reads the extent, and says how long that took. */
typedef h5reader_status (*page_reader)(void *context, h5reader_extent extent,
                                       uint64_t *nanoseconds);

/* `cache` is zeroed. A file's first request may be slow only because it opens the file, or wakes
 * the disk, so a file has to be slow three times. */
void page_cache_start(page_cache *cache, bool is_file);

/* Makes at most one request. A long piece, or one that passes the file's end, is read as it is. */
h5reader_status page_cache_read(page_cache *cache, uint64_t file_size, h5reader_extent piece,
                                page_reader read, void *context);
void page_cache_free(page_cache *cache);

#endif
