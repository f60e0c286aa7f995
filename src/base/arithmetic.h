/* Unsigned arithmetic that cannot wrap, and a hash. */
#ifndef H5READER_BASE_ARITHMETIC_H
#define H5READER_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t clamped(uint64_t value, uint64_t least, uint64_t most) {
    return larger(least, smaller(value, most));
}

static inline uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

/* These two give UINT64_MAX on overflow. */
static inline uint64_t saturating_sum(uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_product(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* How many of the ascending `values` are at most `key`. */
static inline uint64_t count_up_to(const uint64_t *values, uint64_t count, uint64_t key) {
    uint64_t low = 0;
    while (count > 1) {
        uint64_t half = count / 2;
        low += values[low + half - 1] <= key ? half : 0;
        count -= half;
    }
    return low + (count == 1 && values[low] <= key);
}

/* FNV-1a. */
#define HASH_SEED UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static inline uint64_t hash_text(uint64_t hash, const char *text) {
    return text == NULL ? hash : hash_bytes(hash, text, strlen(text) + 1);
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number) {
    return hash_bytes(hash, &number, sizeof number);
}

#endif
