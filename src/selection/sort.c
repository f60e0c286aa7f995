#include "selection/sort.h"

#include "base/arithmetic.h"
#include "base/memory.h"

enum { MOST_DIGIT_BITS = 11, FEW_ITEMS = 48 };

static void insertion_sort(keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        keyed item = items[i];
        size_t j = i;
        for (; j > 0 && items[j - 1].key > item.key; j--) {
            items[j] = items[j - 1];
        }
        items[j] = item;
    }
}

static void sort_by_digit(const keyed *from, keyed *to, size_t count, unsigned shift,
                          unsigned bits) {
    size_t next[1U << MOST_DIGIT_BITS] = {0};
    uint64_t mask = ((uint64_t)1 << bits) - 1;
    for (size_t i = 0; i < count; i++) {
        next[from[i].key >> shift & mask]++;
    }
    size_t before = 0;
    for (size_t digit = 0; digit <= mask; digit++) {
        size_t with_digit = next[digit];
        next[digit] = before;
        before += with_digit;
    }
    for (size_t i = 0; i < count; i++) {
        to[next[from[i].key >> shift & mask]++] = from[i];
    }
}

h5reader_status sort_by_key(keyed **items, size_t count) {
    keyed *sorted = *items;
    uint64_t differing = 0;
    bool ascending = true;
    for (size_t i = 1; i < count; i++) {
        differing |= sorted[i].key ^ sorted[0].key;
        ascending &= sorted[i].key >= sorted[i - 1].key;
    }
    if (ascending) {
        return H5READER_OK;
    }
    if (count <= FEW_ITEMS) {
        insertion_sort(sorted, count);
        return H5READER_OK;
    }
    keyed *spare = allocate(count, sizeof *spare);
    TRY(allocated(spare));
    unsigned key_bits = 64U - (unsigned)__builtin_clzll(differing);
    unsigned digit_bits = (unsigned)divide_up(key_bits, divide_up(key_bits, MOST_DIGIT_BITS));
    for (unsigned shift = 0; shift < key_bits; shift += digit_bits) {
        keyed *from = sorted;
        sort_by_digit(from, spare, count, shift, digit_bits);
        sorted = spare;
        spare = from;
    }
    free(spare);
    *items = sorted;
    return H5READER_OK;
}
