#include "pick.h"

#include <stdlib.h>

enum { MOST_RANGES = 24, MOST_ELEMENTS = 1 << 18 };

/* Small numbers are as likely as large ones. */
static uint64_t random_scale(test_random *random, uint64_t most) {
    uint64_t limit = most >> random_below(random, 8);
    return random_between(random, most > 0, limit > 0 ? limit : most > 0);
}

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static void append_range(picked_axis *axis, uint64_t begin, uint64_t end, uint64_t step) {
    for (uint64_t index = begin; index < end; index += step) {
        axis->indices[axis->count++] = index;
    }
}

static h5reader_selection *pick_ranges(test_random *random, uint64_t extent, uint64_t most,
                                       picked_axis *axis) {
    h5reader_range ranges[MOST_RANGES];
    size_t count = random_scale(random, MOST_RANGES);
    bool ascending = random_one_in(random, 2);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t begin = ascending ? end + random_below(random, (extent - end) / (count - i) + 1)
                                   : random_between(random, 0, extent);
        uint64_t longest = smaller(extent - begin, most - axis->count);
        end = begin + (random_one_in(random, 8) ? 0 : random_scale(random, longest));
        ranges[i] = (h5reader_range){begin, end};
        append_range(axis, begin, end, 1);
    }
    return h5reader_select_ranges(ranges, count);
}

static int compare_indices(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static h5reader_selection *pick_indices(test_random *random, uint64_t extent, uint64_t most,
                                        picked_axis *axis) {
    axis->count = extent == 0 ? 0 : random_scale(random, smaller(most, 2000));
    for (uint64_t i = 0; i < axis->count; i++) {
        axis->indices[i] = random_below(random, extent);
    }
    if (random_one_in(random, 3)) {
        qsort(axis->indices, axis->count, sizeof *axis->indices, compare_indices);
    }
    return h5reader_select_indices(axis->indices, axis->count);
}

static h5reader_selection *pick_strided(test_random *random, uint64_t extent, uint64_t most,
                                        picked_axis *axis) {
    uint64_t begin = random_below(random, random_one_in(random, 2) ? smaller(extent, 4) : extent);
    uint64_t step = random_scale(random, random_one_in(random, 2) ? 8 : extent + 1);
    uint64_t end = random_one_in(random, 2) ? extent : random_between(random, begin, extent);
    end = smaller(end, begin + most * step);
    append_range(axis, begin, end, step);
    return h5reader_select_strided(begin, end, step);
}

/* The usual decomposition: no other rank wants this slab. */
static h5reader_selection *pick_own_slab(uint64_t extent, uint64_t most, picked_axis *axis) {
    uint64_t rank = (uint64_t)test_rank();
    uint64_t ranks = (uint64_t)test_rank_count();
    h5reader_range slab = {extent * rank / ranks, extent * (rank + 1) / ranks};
    slab.end = smaller(slab.end, slab.begin + most);
    append_range(axis, slab.begin, slab.end, 1);
    return h5reader_select_ranges(&slab, 1);
}

static h5reader_selection *pick_axis(test_random *random, uint64_t extent, uint64_t most,
                                     picked_axis *axis) {
    *axis = (picked_axis){.extent = extent, .indices = test_allocate(most, sizeof *axis->indices)};
    uint64_t kind = random_below(random, 32);
    if (kind == 0) {
        return h5reader_select_ranges(NULL, 0);
    }
    if (kind < 5 && extent <= most) {
        axis->all = true;
        return h5reader_select_all();
    }
    if (kind < 9) {
        return pick_own_slab(extent, most, axis);
    }
    if (kind < 18) {
        return pick_ranges(random, extent, most, axis);
    }
    return kind < 26 ? pick_indices(random, extent, most, axis)
                     : pick_strided(random, extent, most, axis);
}

/* Frees the parts. A product may itself be a part. */
static h5reader_selection *combine(test_random *random, h5reader_selection **parts, size_t count) {
    if (count == 1 && random_one_in(random, 2)) {
        return parts[0];
    }
    if (count > 2 && random_one_in(random, 3)) {
        h5reader_selection *tail = h5reader_select_product(parts + count - 2, 2);
        h5reader_selection_free(parts[count - 2]);
        h5reader_selection_free(parts[count - 1]);
        parts[count - 2] = tail;
        count--;
    }
    h5reader_selection *product = h5reader_select_product(parts, count);
    for (size_t i = 0; i < count; i++) {
        h5reader_selection_free(parts[i]);
    }
    return product;
}

pick pick_all(void) {
    return (pick){.selection = h5reader_select_all()};
}

pick pick_random(test_random *random, const oracle *truth) {
    if (truth->axis_count == 0) {
        return pick_all();
    }
    pick chosen = {.axis_count = truth->axis_count};
    if (truth->size <= MOST_ELEMENTS && random_one_in(random, 3)) {
        chosen.axis_count = random_between(random, 1, truth->axis_count);
    }
    h5reader_selection *parts[H5READER_MAX_AXES] = {0};
    uint64_t allowance = MOST_ELEMENTS;
    for (size_t axis = 0; axis < chosen.axis_count; axis++) {
        uint64_t extent = truth->shape[axis];
        picked_axis *picked = &chosen.axes[axis];
        parts[axis] =
            pick_axis(random, extent, smaller(allowance, extent + extent / 2 + 1), picked);
        assert_made(parts[axis]);
        uint64_t taken = picked->all ? extent : picked->count;
        allowance /= taken > 0 ? taken : 1;
    }
    chosen.selection = combine(random, parts, chosen.axis_count);
    assert_made(chosen.selection);
    return chosen;
}

void pick_free(pick *chosen) {
    h5reader_selection_free(chosen->selection);
    for (size_t axis = 0; axis < chosen->axis_count; axis++) {
        free(chosen->axes[axis].indices);
    }
}

bool pick_suits(const pick *chosen, const oracle *truth) {
    if (chosen->axis_count > truth->axis_count) {
        return false;
    }
    for (size_t axis = 0; axis < chosen->axis_count; axis++) {
        if (chosen->axes[axis].extent > truth->shape[axis]) {
            return false;
        }
    }
    return true;
}

static bool is_whole(const pick *chosen, size_t axis) {
    return axis >= chosen->axis_count || chosen->axes[axis].all;
}

static uint64_t axis_size(const pick *chosen, const oracle *truth, size_t axis) {
    return is_whole(chosen, axis) ? truth->shape[axis] : chosen->axes[axis].count;
}

uint64_t *pick_elements(const pick *chosen, const oracle *truth, uint64_t *count) {
    *count = truth->size > 0;
    for (size_t axis = 0; axis < truth->axis_count; axis++) {
        *count *= axis_size(chosen, truth, axis);
    }
    uint64_t *elements = test_allocate(*count, sizeof *elements);
    for (uint64_t position = 0; position < *count; position++) {
        uint64_t rest = position;
        uint64_t weight = 1;
        for (size_t axis = truth->axis_count; axis-- > 0;) {
            uint64_t size = axis_size(chosen, truth, axis);
            uint64_t place = rest % size;
            elements[position] +=
                weight * (is_whole(chosen, axis) ? place : chosen->axes[axis].indices[place]);
            rest /= size;
            weight *= truth->shape[axis];
        }
    }
    return elements;
}
