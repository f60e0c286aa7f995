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

/* Turns each digit's count into the number of items before its first. */
static void accumulate(size_t *counts, size_t length) {
    size_t before = 0;
    for (size_t digit = 0; digit < length; digit++) {
        size_t with_digit = counts[digit];
        counts[digit] = before;
        before += with_digit;
    }
}

static void sort_by_digit(const keyed *from, keyed *to, size_t count, unsigned shift,
                          unsigned bits) {
    size_t next[1U << MOST_DIGIT_BITS] = {0};
    uint64_t mask = ((uint64_t)1 << bits) - 1;
    for (size_t i = 0; i < count; i++) {
        next[from[i].key >> shift & mask]++;
    }
    accumulate(next, mask + 1);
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
    unsigned key_bits = bit_width(differing);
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

/* For few keys, and for those too wide to share a word with their place. */
static h5reader_status sort_as_pairs(const uint64_t *keys, size_t count, uint64_t *sorted,
                                     uint64_t *places) {
    keyed *items = allocate(count, sizeof *items);
    TRY(allocated(items));
    for (size_t i = 0; i < count; i++) {
        items[i] = (keyed){keys[i], i};
    }
    h5reader_status status = sort_by_key(&items, count);
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        sorted[i] = items[i].key;
        places[i] = items[i].value;
    }
    free(items);
    return status;
}

void sort_packed_keys(uint64_t *words, uint64_t *places, size_t count, unsigned place_bits,
                      unsigned key_bits) {
    unsigned passes = count > 1 ? (unsigned)divide_up(key_bits, MOST_DIGIT_BITS) : 0;
    unsigned digit_bits = (unsigned)divide_up(key_bits, larger(passes, 1));
    uint64_t mask = ((uint64_t)1 << digit_bits) - 1;
    size_t counts[2][1U << MOST_DIGIT_BITS];
    uint64_t *from = words;
    uint64_t *to = places;
    if (passes > 0) {
        memset(counts[0], 0, (mask + 1) * sizeof **counts);
        for (size_t i = 0; i < count; i++) {
            counts[0][from[i] >> place_bits & mask]++;
        }
    }
    /* Each pass also counts the next one's digits. */
    for (unsigned pass = 0; pass < passes; pass++) {
        size_t *next = counts[pass % 2];
        size_t *later = counts[1 - pass % 2];
        accumulate(next, mask + 1);
        memset(later, 0, (mask + 1) * sizeof *later);
        unsigned shift = place_bits + pass * digit_bits;
        for (size_t i = 0; i < count; i++) {
            uint64_t digits = from[i] >> shift;
            later[digits >> digit_bits & mask]++;
            to[next[digits & mask]++] = from[i];
        }
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = from[i];
        words[i] = word >> place_bits;
        places[i] = word & (((uint64_t)1 << place_bits) - 1);
    }
}

h5reader_status sort_with_places(const uint64_t *keys, size_t count, uint64_t *sorted,
                                 uint64_t *places) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        all_bits |= keys[i];
    }
    unsigned place_bits = bit_width(count);
    if (count <= FEW_ITEMS || place_bits + bit_width(all_bits) > 64) {
        return sort_as_pairs(keys, count, sorted, places);
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = keys[i] << place_bits | i;
    }
    sort_packed_keys(sorted, places, count, place_bits, bit_width(all_bits));
    return H5READER_OK;
}
