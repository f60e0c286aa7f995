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

/* The next two flip a stride's runs or, if `stops`, only some that come before the first with a set
 * bit. They return how many runs they flipped. */

static uint64_t flip_run_by_run(uint64_t *bits, stride s, bool stops) {
    for (uint64_t i = 0, begin = s.first; i < s.count; i++, begin += s.step) {
        if (stops && find_bit(bits, begin, begin + s.length, true) < begin + s.length) {
            return i;
        }
        flip_bits(bits, begin, begin + s.length);
    }
    return s.count;
}

/* Interleaved sources have very short runs, and flipping those singly takes longer than copying
 * their values. So one mask holds as many steps as fit in a word. */
static uint64_t flip_word_by_word(uint64_t *bits, stride s, bool stops) {
    uint64_t runs_in_mask = 64 / s.step;
    uint64_t mask = 0;
    for (uint64_t i = 0; i < runs_in_mask; i++) {
        mask |= UINT64_MAX >> (64 - s.length) << (i * s.step);
    }
    uint64_t done = 0;
    for (; s.count - done >= runs_in_mask; done += runs_in_mask, s.first += runs_in_mask * s.step) {
        uint64_t *word = bits + s.first / 64;
        uint64_t low = mask << (s.first % 64);
        uint64_t high = mask >> 1 >> (63 - s.first % 64);
        uint64_t *next = word + (high != 0); /* there may be no word after the last run */
        if (stops && ((*word & low) | (*next & high)) != 0) {
            return done;
        }
        *word ^= low;
        *next ^= high;
    }
    s.count -= done;
    return done + flip_run_by_run(bits, s, stops);
}

/* Flips the region's first `count` positions or, if `stops`, only some that come before a covered
 * one. Returns how many it flipped. */
static uint64_t flip_region(const coverage *c, const region *positions, uint64_t count,
                            bool stops) {
    uint64_t done = 0;
    while (done < count) {
        stride s = region_stride_at(positions, done, count - done);
        s.first -= c->positions.begin;
        bool is_dense = s.step <= 32 && s.count * s.step >= 64;
        uint64_t runs =
            is_dense ? flip_word_by_word(c->bits, s, stops) : flip_run_by_run(c->bits, s, stops);
        done += runs * s.length;
        if (runs < s.count) {
            break;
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
