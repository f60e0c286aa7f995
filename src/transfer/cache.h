/* What a reader remembers between reads: decoded chunks, and where chunks lie. The least recently
 * used go first. Any thread may use it. Running out of room or memory is no failure here: the entry
 * is simply not kept. */
#ifndef H5READER_TRANSFER_CACHE_H
#define H5READER_TRANSFER_CACHE_H

#include "base/locks.h"
#include "decode/gather.h"

typedef enum { CACHED_CHUNK, CACHED_LOCATIONS, CACHED_KINDS } cached_kind;

/* Made of numbers that are never used again, so that no entry needs to go when its file closes. */
typedef struct {
    uint64_t owner, index, variant;
} cache_key;

typedef struct cache_entry {
    cache_key key;
    cached_kind kind;
    size_t bytes, users;
    bool is_listed;
    lru_link link;
    struct cache_entry *next_in_bucket;
    fetched decoded; /* of a chunk; it points into `contents` */
    _Alignas(16) unsigned char contents[];
} cache_entry;

typedef struct {
    uint64_t capacity;
    object_lock lock;
    uint64_t held[CACHED_KINDS];
    lru_list unused[CACHED_KINDS]; /* so that the oldest can always go */
    cache_entry **buckets;
    size_t bucket_count, entry_count;
} chunk_cache;

/* `cache` is zeroed. */
void cache_create(chunk_cache *cache, uint64_t capacity);

/* Both give NULL, or an entry that stays until cache_release. A reserved one has room for `bytes`,
 * and nobody finds it until it is published. */
cache_entry *cache_find(chunk_cache *cache, cached_kind kind, cache_key key);
cache_entry *cache_reserve(chunk_cache *cache, cached_kind kind, cache_key key, size_t bytes);

void cache_publish(chunk_cache *cache, cache_entry *entry);

/* Both take NULL. */
void cache_retain(chunk_cache *cache, cache_entry *entry);
void cache_release(chunk_cache *cache, cache_entry *entry);

void cache_free(chunk_cache *cache);

#endif
