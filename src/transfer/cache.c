#include "transfer/cache.h"

#include "base/linux.h"
#include "base/locks.h"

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

/* An entry is in the order of use only while nobody uses it, so the oldest can always go. */
static void leave_order(chunk_cache *cache, cache_entry *entry) {
    *(entry->newer != NULL ? &entry->newer->older : &cache->newest[entry->kind]) = entry->older;
    *(entry->older != NULL ? &entry->older->newer : &cache->oldest[entry->kind]) = entry->newer;
}

static void join_order(chunk_cache *cache, cache_entry *entry) {
    entry->newer = NULL;
    entry->older = cache->newest[entry->kind];
    *(entry->older != NULL ? &entry->older->newer : &cache->oldest[entry->kind]) = entry;
    cache->newest[entry->kind] = entry;
}

/* Returns it, for the caller to free or to use again. */
static cache_entry *evict_oldest(chunk_cache *cache, cached_kind kind) {
    cache_entry *entry = cache->oldest[kind];
    cache->oldest[kind] = entry->newer;
    *(entry->newer != NULL ? &entry->newer->older : &cache->newest[kind]) = NULL;
    *link_to(cache, kind, entry->key) = entry->next_in_bucket;
    cache->held[kind] -= entry->bytes;
    cache->entry_count--;
    return entry;
}

cache_entry *cache_find(chunk_cache *cache, cached_kind kind, cache_key key) {
    lock_take(LOCK_CACHE);
    cache_entry *entry = cache->buckets != NULL ? *link_to(cache, kind, key) : NULL;
    if (entry != NULL && entry->users++ == 0) {
        leave_order(cache, entry);
    }
    lock_release(LOCK_CACHE);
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
    lock_take(LOCK_CACHE);
    while (bytes <= cache->capacity &&
           (in_the_way = kind_in_the_way(cache, kind, bytes)) != CACHED_KINDS &&
           cache->oldest[in_the_way] != NULL) {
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
    lock_release(LOCK_CACHE);
    return entry;
}

static void grow_buckets(chunk_cache *cache) {
    chunk_cache old = *cache;
    size_t count = larger(2 * old.bucket_count, FEWEST_BUCKETS);
    cache_entry **buckets = calloc(count, sizeof(cache_entry *));
    if (buckets == NULL) {
        return;
    }
    cache->buckets = buckets;
    cache->bucket_count = count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (cache_entry *entry = old.buckets[i], *next = NULL; entry != NULL; entry = next) {
            next = entry->next_in_bucket;
            entry->next_in_bucket = *bucket_of(cache, entry->key);
            *bucket_of(cache, entry->key) = entry;
        }
    }
    free((void *)old.buckets);
}

void cache_publish(chunk_cache *cache, cache_entry *entry) {
    lock_take(LOCK_CACHE);
    if (cache->entry_count >= cache->bucket_count) {
        grow_buckets(cache);
    }
    cache_entry **link = cache->buckets != NULL ? link_to(cache, entry->kind, entry->key) : NULL;
    if (link != NULL && *link == NULL) { /* else another thread was first */
        *link = entry;
        entry->is_listed = true;
        cache->entry_count++;
    }
    lock_release(LOCK_CACHE);
}

void cache_release(chunk_cache *cache, cache_entry *entry) {
    if (entry == NULL) {
        return;
    }
    lock_take(LOCK_CACHE);
    if (--entry->users == 0 && entry->is_listed) {
        join_order(cache, entry);
    } else if (entry->users == 0) {
        cache->held[entry->kind] -= entry->bytes;
        free(entry);
    }
    lock_release(LOCK_CACHE);
}

void cache_free(chunk_cache *cache) {
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (cache_entry *entry = cache->buckets[i], *next = NULL; entry != NULL; entry = next) {
            next = entry->next_in_bucket;
            free(entry);
        }
    }
    free((void *)cache->buckets);
}
