/* A stable sort by integer key, linear in the items. */
#ifndef H5READER_SELECTION_SORT_H
#define H5READER_SELECTION_SORT_H

#include "base/error.h"

typedef struct {
    uint64_t key, value;
} keyed;

/* The place of the first sorted item whose key is at least `key`; `count` if there is none. */
static inline size_t first_with_key(const keyed *items, size_t count, uint64_t key) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].key < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* May replace `*items`, which comes from malloc, with another such array. */
h5reader_status sort_by_key(keyed **items, size_t count);

/* Sorts `keys` into `sorted`, and gives each one's place in `keys`. Stable. */
h5reader_status sort_with_places(const uint64_t *keys, size_t count, uint64_t *sorted,
                                 uint64_t *places);

/* The same for words that hold a key above `place_bits` bits of its place, and differ only in the
 * key's lowest `key_bits`. The words become the keys. */
void sort_packed_keys(uint64_t *words, uint64_t *places, size_t count, unsigned place_bits,
                      unsigned key_bits);

static inline unsigned bit_width(uint64_t value) {
    return 64U - (unsigned)__builtin_clzll(value | 1);
}

#endif
