#include "plan/coverage.h"

/* The first bit in [begin, end) that has this value; else `end`. */
static inline uint64_t find_bit(const uint64_t *bits, uint64_t begin, uint64_t end, bool value) {
    for (; begin < end; begin = (begin | 63) + 1) {
        uint64_t word = (value ? bits[begin / 64] : ~bits[begin / 64]) >> (begin % 64);
        if (word != 0) {
            return smaller(begin + (uint64_t)__builtin_ctzll(word), end);
        }
    }
    return end;
}

static inline void flip_bits(uint64_t *bits, uint64_t begin, uint64_t end) {
    for (; begin < end; begin = (begin | 63) + 1) {
        bits[begin / 64] ^= UINT64_MAX >> (64 - smaller(end - begin, 64)) << (begin % 64);
    }
}

uint64_t coverage_skip(const coverage *c, uint64_t position, uint64_t count) {
    uint64_t begin = position - c->positions.begin;
    return find_bit(c->bits, begin, begin + count, false) - begin;
}

h5reader_range coverage_take_run(coverage *c, h5reader_range within) {
    uint64_t first = c->positions.begin;
    uint64_t begin = find_bit(c->bits, within.begin - first, within.end - first, false);
    uint64_t end = find_bit(c->bits, begin, within.end - first, true);
    flip_bits(c->bits, begin, end);
    c->covered += end - begin;
    return (h5reader_range){first + begin, first + end};
}

/* Flips the region's first `count` positions or, if `stops`, those before a run that has a covered
 * one. Returns how many it flipped. */
static uint64_t flip_region(const coverage *c, const region *positions, uint64_t count,
                            bool stops) {
    uint64_t done = 0;
    while (done < count) {
        stride s = region_stride_at(positions, done, count - done);
        uint64_t begin = s.first - c->positions.begin;
        for (uint64_t i = 0; i < s.count; i++, begin += s.step, done += s.length) {
            if (stops && find_bit(c->bits, begin, begin + s.length, true) < begin + s.length) {
                return done;
            }
            flip_bits(c->bits, begin, begin + s.length);
        }
    }
    return done;
}

bool coverage_take_all(coverage *c, const region *positions) {
    uint64_t size = region_size(positions);
    uint64_t flipped = flip_region(c, positions, size, c->covered > 0);
    if (flipped < size) {
        flip_region(c, positions, flipped, false);
        return false;
    }
    c->covered += size;
    return true;
}
