#include "transfer/cache.h"

#include "base/linux.h"

#include <stdlib.h>

enum { FEWEST_BUCKETS = 64 };

static cache_entry **bucket_of(const chunk_cache *cache, cache_key key) {
    uint64_t mixed =
        (key.owner * UINT64_C(0xff51afd7ed558ccd) + key.index) * UINT64_C(0x9e3779b97f4a7c15);
    return &cache->buckets[(mixed >> 32) & (cache->bucket_count - 1)];
}

static cache_entry **link_to(const chunk_cache *cache, cached_kind kind, cache_key key) {
    cache_entry **link = bucket_of(cache, key);
    while (*link != NULL &&
           ((*link)->kind != kind || (*link)->key.index != key.index ||
            (*link)->key.owner != key.owner || (*link)->key.variant != key.variant)) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

void cache_create(chunk_cache *cache, uint64_t capacity) {
    cache->capacity = capacity;
    object_lock_create(&cache->lock);
}

/* Returns it, for the caller to free or to use again. */
static cache_entry *evict_oldest(chunk_cache *cache, cached_kind kind) {
    cache_entry *entry = LRU_ENTRY(cache->unused[kind].oldest, cache_entry, link);
    lru_remove(&cache->unused[kind], &entry->link);
    *link_to(cache, kind, entry->key) = entry->next_in_bucket;
    cache->held[kind] -= entry->bytes;
    cache->entry_count--;
    return entry;
}

cache_entry *cache_find(chunk_cache *cache, cached_kind kind, cache_key key) {
    object_lock_take(&cache->lock);
    cache_entry *entry = cache->buckets != NULL ? *link_to(cache, kind, key) : NULL;
    if (entry != NULL && entry->users++ == 0) {
        lru_remove(&cache->unused[kind], &entry->link);
    }
    object_lock_release(&cache->lock);
    return entry;
}

/* Which kind must give way for this many more bytes; CACHED_KINDS if none must. Locations are small
 * and take up to a quarter, so that neither kind can drive the other out. */
static cached_kind kind_in_the_way(const chunk_cache *cache, cached_kind kind, uint64_t bytes) {
    if (kind == CACHED_LOCATIONS && cache->held[kind] + bytes > cache->capacity / 4) {
        return CACHED_LOCATIONS;
    }
    uint64_t held = cache->held[CACHED_CHUNK] + cache->held[CACHED_LOCATIONS];
    return held + bytes > cache->capacity ? CACHED_CHUNK : CACHED_KINDS;
}

cache_entry *cache_reserve(chunk_cache *cache, cached_kind kind, cache_key key, size_t bytes) {
    bytes += sizeof(cache_entry);
    cache_entry *entry = NULL;
    cached_kind in_the_way = kind;
    object_lock_take(&cache->lock);
    while (bytes <= cache->capacity &&
           (in_the_way = kind_in_the_way(cache, kind, bytes)) != CACHED_KINDS &&
           cache->unused[in_the_way].oldest != NULL) {
        free(entry);
        entry = evict_oldest(cache, in_the_way);
    }
    /* Fresh pages can cost as much as decoding, so an evicted entry of this size is used again. */
    if (entry == NULL || entry->bytes != bytes || in_the_way != CACHED_KINDS) {
        free(entry);
        entry = in_the_way == CACHED_KINDS ? malloc(bytes) : NULL;
        prefer_huge_pages(entry, bytes);
    }
    if (entry != NULL) {
        *entry = (cache_entry){.key = key, .kind = kind, .bytes = bytes, .users = 1};
        cache->held[kind] += bytes;
    }
    object_lock_release(&cache->lock);
    return entry;
}

static void grow_buckets(chunk_cache *cache) {
    cache_entry **old_buckets = cache->buckets;
    size_t old_count = cache->bucket_count;
    size_t count = larger(2 * old_count, FEWEST_BUCKETS);
    cache_entry **buckets = calloc(count, sizeof(cache_entry *));
    if (buckets == NULL) {
        return;
    }
    cache->buckets = buckets;
    cache->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (cache_entry *entry = old_buckets[i], *next = NULL; entry != NULL; entry = next) {
            next = entry->next_in_bucket;
            entry->next_in_bucket = *bucket_of(cache, entry->key);
            *bucket_of(cache, entry->key) = entry;
        }
    }
    free((void *)old_buckets);
}

void cache_publish(chunk_cache *cache, cache_entry *entry) {
    object_lock_take(&cache->lock);
    if (cache->entry_count >= cache->bucket_count) {
        grow_buckets(cache);
    }
    cache_entry **link = cache->buckets != NULL ? link_to(cache, entry->kind, entry->key) : NULL;
    if (link != NULL && *link == NULL) { /* else another thread was first */
        *link = entry;
        entry->is_listed = true;
        cache->entry_count++;
    }
    object_lock_release(&cache->lock);
}

void cache_retain(chunk_cache *cache, cache_entry *entry) {
    if (entry != NULL) {
        object_lock_take(&cache->lock);
        entry->users++;
        object_lock_release(&cache->lock);
    }
}

void cache_release(chunk_cache *cache, cache_entry *entry) {
    if (entry == NULL) {
        return;
    }
    object_lock_take(&cache->lock);
    if (--entry->users == 0 && entry->is_listed) {
        lru_add(&cache->unused[entry->kind], &entry->link);
    } else if (entry->users == 0) {
        cache->held[entry->kind] -= entry->bytes;
        free(entry);
    }
    object_lock_release(&cache->lock);
}

void cache_free(chunk_cache *cache) {
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (cache_entry *entry = cache->buckets[i], *next = NULL; entry != NULL; entry = next) {
            next = entry->next_in_bucket;
            free(entry);
        }
    }
    free((void *)cache->buckets);
    object_lock_destroy(&cache->lock);
}
