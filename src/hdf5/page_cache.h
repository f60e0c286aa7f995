/* HDF5 reads its structures in pieces of tens of bytes, most of them neighbours. A file system
 * reads whole pages anyway, so the last few are kept. */
#ifndef H5READER_HDF5_PAGE_CACHE_H
#define H5READER_HDF5_PAGE_CACHE_H

#include <h5reader.h>

enum { CACHED_PAGE_BYTES = 4096, CACHED_STRETCHES = 8 };

/* One page, or the two that a piece straddles. */
typedef struct {
    h5reader_range extent;
    uint64_t last_use;
    unsigned char bytes[2 * CACHED_PAGE_BYTES];
} cached_stretch;

/* Starts as zeros. */
typedef struct {
    uint64_t uses;
    cached_stretch stretches[CACHED_STRETCHES];
} page_cache;

typedef h5reader_status (*page_reader)(void *context, uint64_t offset, uint64_t bytes, void *out);

/* Makes at most one request. A long piece, or one that passes the file's end, is read as it is. */
h5reader_status page_cache_read(page_cache *cache, uint64_t file_size, h5reader_range piece,
                                void *out, page_reader read, void *context);

#endif
