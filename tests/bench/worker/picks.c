#include "picks.h"

#include "random.h"

#include <stdlib.h>
#include <string.h>

enum { SEED = 1 };

h5reader_range next_run(const picks *of, size_t *place) {
    h5reader_range run = pick_at(of, (*place)++);
    while (*place < of->count && pick_at(of, *place).begin == run.end) {
        run.end = pick_at(of, (*place)++).end;
    }
    return run;
}

static picks room_for_ranges(size_t count) {
    return (picks){.ranges = allocate(count, sizeof(h5reader_range))};
}

static void add_range(picks *to, uint64_t begin, uint64_t end) {
    to->ranges[to->count++] = (h5reader_range){begin, end};
    to->row_size += end - begin;
}

picks pick_range(uint64_t begin, uint64_t end) {
    picks chosen = room_for_ranges(1);
    add_range(&chosen, begin, end);
    return chosen;
}

picks pick_regularly(uint64_t length, uint64_t width, uint64_t spacing) {
    picks chosen = room_for_ranges(length / spacing + 1);
    for (uint64_t begin = 0; begin < length; begin += spacing) {
        add_range(&chosen, begin, least_of(begin + width, length));
    }
    return chosen;
}

picks pick_indices(uint64_t length, uint64_t count) {
    count = least_of(count > 0 ? count : 1, length);
    test_random random = {SEED};
    uint64_t *taken = allocate(length / 64 + 1, sizeof *taken);
    memset(taken, 0, (length / 64 + 1) * sizeof *taken);
    for (uint64_t found = 0; found < count;) {
        uint64_t index = random_below(&random, length);
        uint64_t bit = (uint64_t)1 << (index % 64);
        found += (taken[index / 64] & bit) == 0;
        taken[index / 64] |= bit;
    }
    picks chosen = {.indices = allocate(count, sizeof(uint64_t)), .row_size = count};
    for (uint64_t word = 0; word <= length / 64; word++) {
        for (uint64_t bits = taken[word]; bits != 0; bits &= bits - 1) {
            chosen.indices[chosen.count++] = word * 64 + (uint64_t)__builtin_ctzll(bits);
        }
    }
    free(taken);
    return chosen;
}

picks *deal_blocks(uint64_t length, uint64_t width, double odds, size_t hand_count) {
    uint64_t block_count = (length + width - 1) / width;
    picks blocks = pick_indices(block_count, (uint64_t)((double)block_count / odds));
    picks *hands = allocate(hand_count, sizeof *hands);
    for (size_t hand = 0; hand < hand_count; hand++) {
        hands[hand] = room_for_ranges(blocks.count / hand_count + 1);
        for (size_t place = hand; place < blocks.count; place += hand_count) {
            uint64_t begin = blocks.indices[place] * width;
            add_range(&hands[hand], begin, least_of(begin + width, length));
        }
    }
    free_picks(&blocks);
    return hands;
}

picks *deal_synapses(const table *of, size_t ranks) {
    return deal_blocks(of->length, 400, 4, ranks);
}

picks keep_hand(picks *hands, size_t hand_count, size_t kept) {
    picks own = hands[kept];
    for (size_t hand = 0; hand < hand_count; hand++) {
        if (hand != kept) {
            free_picks(&hands[hand]);
        }
    }
    free(hands);
    return own;
}

void shuffle_picks(picks *indices) {
    test_random random = {SEED};
    size_t distinct = indices->count;
    size_t count = distinct + distinct / 10;
    uint64_t *mixed = allocate(count, sizeof *mixed);
    for (size_t place = 0; place < count; place++) {
        uint64_t next =
            indices->indices[place < distinct ? place : random_below(&random, distinct)];
        size_t other = random_below(&random, place + 1);
        mixed[place] = other < place ? mixed[other] : next;
        mixed[other] = next;
    }
    free_picks(indices);
    *indices = (picks){.indices = mixed, .count = count, .row_size = count, .shuffled = true};
}

void free_picks(picks *of) {
    free(of->indices);
    free(of->ranges);
}

h5reader_selection *select_picks(const picks *of) {
    h5reader_selection *last = of->indices ? h5reader_select_indices(of->indices, of->count)
                                           : h5reader_select_ranges(of->ranges, of->count);
    if (of->row_count == 0) {
        return last;
    }
    uint64_t end = (of->row_count - 1) * of->row_step + 1;
    h5reader_selection *axes[] = {h5reader_select_strided(0, end, of->row_step), last};
    h5reader_selection *product = h5reader_select_product(axes, LENGTH_OF(axes));
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
    return product;
}

static uint32_t *expect_row(const table *from, const picks *of, size_t column, uint64_t row,
                            uint32_t *out) {
    for (size_t place = 0; place < of->count; place++) {
        h5reader_range range = pick_at(of, place);
        for (uint64_t index = range.begin; index < range.end; index++) {
            *out++ = value_at(from->values, column, row * from->length + index);
        }
    }
    return out;
}

uint32_t *expected_values(const table *from, const picks *of) {
    uint32_t *values = allocate(from->column_count * picked_elements(of), sizeof *values);
    uint32_t *next = values;
    for (size_t column = 0; column < from->column_count; column++) {
        for (uint64_t row = 0; row < picked_rows(of); row++) {
            next = expect_row(from, of, column, row * of->row_step, next);
        }
    }
    return values;
}
