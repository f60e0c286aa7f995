#include "transfer/locations.h"

#include "transfer/queue.h"

/* A cache entry holds the locations of this many consecutive chunks. Threads may fill in the same
 * one at once. */
enum { CHUNKS_A_PAGE = 32 };

typedef struct {
    _Atomic uint64_t offset, bytes;
    _Atomic uint32_t skipped_filters;
    _Atomic uint8_t visits; /* 0 until it is known */
} known_location;

typedef struct {
    chunk_cache *cache;
    const stored_dataset *dataset;
    cache_entry *page; /* of `number`, or NULL */
    uint64_t number;
} page_cursor;

/* NULL if the chunk's page is not cached and, with `creates`, cannot be. */
static known_location *slot_of(page_cursor *c, uint64_t chunk, bool creates) {
    if (chunk / CHUNKS_A_PAGE != c->number) {
        c->number = chunk / CHUNKS_A_PAGE;
        cache_key key = {c->dataset->serial, c->number, 0};
        size_t bytes = CHUNKS_A_PAGE * sizeof(known_location);
        cache_release(c->cache, c->page);
        c->page = cache_find(c->cache, CACHED_LOCATIONS, key);
        if (c->page == NULL && creates &&
            (c->page = cache_reserve(c->cache, CACHED_LOCATIONS, key, bytes)) != NULL) {
            memset(c->page->contents, 0, bytes);
            cache_publish(c->cache, c->page);
        }
    }
    return c->page != NULL ? (known_location *)c->page->contents + chunk % CHUNKS_A_PAGE : NULL;
}

static void recall(page_cursor c, chunk_location *locations, uint8_t *visits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        known_location *known = slot_of(&c, locations[i].chunk, false);
        visits[i] = known != NULL ? known->visits : 0;
        if (visits[i] > 0) {
            locations[i] = (chunk_location){locations[i].chunk, known->offset, known->bytes,
                                            known->skipped_filters};
            atomic_store_explicit(&known->visits, visits[i] + (visits[i] < UINT8_MAX),
                                  memory_order_release);
        }
    }
    cache_release(c.cache, c.page);
}

static void remember(page_cursor c, const chunk_location *locations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const chunk_location *found = &locations[i];
        known_location *known = slot_of(&c, found->chunk, true);
        if (known != NULL) {
            atomic_store_explicit(&known->offset, found->offset, memory_order_relaxed);
            atomic_store_explicit(&known->bytes, found->bytes, memory_order_relaxed);
            atomic_store_explicit(&known->skipped_filters, found->skipped_filters,
                                  memory_order_relaxed);
            atomic_store_explicit(&known->visits, 1, memory_order_release);
        }
    }
    cache_release(c.cache, c.page);
}

cache_entry *find_decoded_chunk(chunk_cache *cache, const stored_dataset *d, uint64_t chunk) {
    page_cursor c = {cache, d, NULL, UINT64_MAX};
    const known_location *known = slot_of(&c, chunk, false);
    bool is_stored = known != NULL && known->visits > 0 && known->bytes > 0;
    uint64_t offset = is_stored ? known->offset : 0;
    cache_release(cache, c.page);
    return is_stored ? cache_find(cache, CACHED_CHUNK, chunk_key_at(d, offset)) : NULL;
}

/* One work list of requests that serve no item. */
typedef struct {
    submission submission;
    storage *from;
    const h5reader_extent *extents;
    size_t count;
} leaf_submission;

static h5reader_status list_leaves(submission *self, bool is_caller) {
    (void)is_caller;
    leaf_submission *leaves = (leaf_submission *)self;
    buffer *requests = &self->fetcher->list->memory.requests;
    requests->size = 0;
    for (; leaves->count > 0; leaves->count--, leaves->extents++) {
        const h5reader_extent *e = leaves->extents;
        storage_request r = {leaves->from, {e->offset, e->offset + e->bytes}, 0, 0, e->out};
        TRY(buffer_append(requests, &r, sizeof r));
    }
    return H5READER_OK;
}

static h5reader_status fetch_leaves(void *outer_list, storage *from, const h5reader_extent *extents,
                                    size_t count) {
    const work_list *outer = outer_list;
    work_list list = {.rules = outer->rules, .meter = outer->meter};
    fetcher through = {.list = &list, .is_metadata = true};
    failure first = {0};
    leaf_submission leaves = {
        {.queue = outer->queue, .fetcher = &through, .refill = list_leaves, .failure = &first},
        from,
        extents,
        count};
    queue_submit(&leaves.submission, false);
    h5reader_status status = queue_finish(&leaves.submission, H5READER_OK);
    list_memory_free(&list.memory);
    return status;
}

h5reader_status find_chunks(const work_list *list, stored_dataset *d, chunk_location *locations,
                            uint8_t *visits, size_t count) {
    chunk_cache *cache = list->cache;
    leaf_readers readers = {list->queue != NULL ? fetch_leaves : NULL, (void *)list};
    if (cache == NULL) {
        memset(visits, 0, count * sizeof *visits);
        return locate_chunks(d, readers, locations, count);
    }
    TRY(hdf5_check_alive(d->file->generation));
    const page_cursor pages = {cache, d, NULL, UINT64_MAX};
    recall(pages, locations, visits, count);
    for (size_t first = 0, end = 0; first < count; first = end + 1) {
        for (end = first; end < count && visits[end] == 0;) {
            end++;
        }
        if (end > first) {
            TRY(locate_chunks(d, readers, locations + first, end - first));
            remember(pages, locations + first, end - first);
        }
    }
    return H5READER_OK;
}
