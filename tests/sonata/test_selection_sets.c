/* Set operations on selections, against the same operations on the bits of a word. */
#include "support.h"

#include <stdlib.h>

enum { UNIVERSE = 64 };

typedef struct {
    h5reader_selection *selection;
    uint64_t bits;
} known_set;

/* Indices or ranges, in any order and with repeats, or a stride. */
static known_set random_set(test_random *random) {
    uint64_t indices[10 * UNIVERSE];
    h5reader_range ranges[10];
    const uint64_t kind = random_below(random, 3);
    const size_t count = random_below(random, kind == 0 ? 90 : COUNT_OF(ranges));
    for (size_t i = 0; i < count; i++) {
        const uint64_t begin = indices[i] = random_below(random, UNIVERSE);
        const uint64_t end = begin + random_below(random, 12);
        ranges[i % COUNT_OF(ranges)] = (h5reader_range){begin, end < UNIVERSE ? end : UNIVERSE};
    }
    known_set set = {0};
    if (kind == 0) {
        set.selection = h5reader_select_indices(indices, count);
    } else if (kind == 1) {
        set.selection = h5reader_select_ranges(ranges, count);
    } else {
        set.selection = h5reader_select_strided(count % 3, UNIVERSE, random_between(random, 1, 3));
    }
    assert_ok(h5reader_selection_indices(set.selection, UNIVERSE, indices, sizeof indices));
    for (size_t i = 0; i < h5reader_selection_size(set.selection); i++) {
        set.bits |= UINT64_C(1) << indices[i];
    }
    return set;
}

static void check_ranges(const h5reader_selection *selection, uint64_t bits) {
    h5reader_range ranges[UNIVERSE];
    size_t count = 0;
    assert_ok(h5reader_selection_ranges(selection, ranges, sizeof ranges, &count));
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        assert_true(ranges[i].begin < ranges[i].end);
        assert_true(i == 0 || ranges[i - 1].end < ranges[i].begin);
        for (uint64_t index = ranges[i].begin; index < ranges[i].end; index++) {
            found |= UINT64_C(1) << index;
        }
    }
    assert_int_equal(found, bits);
}

static void check_result(h5reader_selection *result, uint64_t bits, known_set operand) {
    bool equal = false;
    assert_made(result);
    check_ranges(result, bits);
    assert_int_equal(h5reader_selection_size(result), __builtin_popcountll(bits));
    assert_ok(h5reader_sets_equal(result, operand.selection, &equal));
    assert_int_equal(equal, bits == operand.bits);
    h5reader_selection_free(result);
}

static void operations_agree_with_bits(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        test_context("seed %d", (int)seed);
        test_random random = {seed};
        const known_set a = random_set(&random);
        const known_set b = random_set(&random);
        bool equal = false;
        check_ranges(a.selection, a.bits);
        check_result(h5reader_set_union(a.selection, b.selection), a.bits | b.bits, a);
        check_result(h5reader_set_intersection(a.selection, b.selection), a.bits & b.bits, b);
        check_result(h5reader_set_difference(a.selection, b.selection), a.bits & ~b.bits, a);
        assert_ok(h5reader_sets_equal(a.selection, b.selection, &equal));
        assert_int_equal(equal, a.bits == b.bits);
        h5reader_selection_free(a.selection);
        h5reader_selection_free(b.selection);
    }
}

static void huge_selections_are_not_expanded(void **state) {
    (void)state;
    const uint64_t end = UINT64_C(1) << 62;
    h5reader_selection *even = h5reader_select_strided(0, end, 2);
    const known_set few = {h5reader_select_strided(3, 8, 1), 0xF8};
    size_t count = 0;
    bool equal = false;
    assert_ok(h5reader_selection_ranges(even, NULL, 0, &count));
    assert_int_equal(count, end / 2);
    assert_ok(h5reader_sets_equal(even, even, &equal));
    assert_true(equal);
    check_result(h5reader_set_intersection(even, few.selection), 0x50, few);
    check_result(h5reader_set_difference(few.selection, even), 0xA8, few);
    h5reader_selection_free(few.selection);
    h5reader_selection_free(even);
}

static void what_is_no_set_is_refused(void **state) {
    (void)state;
    h5reader_selection *all = h5reader_select_all();
    h5reader_selection *odd = h5reader_select_strided(1, 6, 2);
    h5reader_selection *square = h5reader_select_product((h5reader_selection *[]){odd, odd}, 2);
    h5reader_range two[2];
    size_t count = 0;
    assert_refused(h5reader_set_union(odd, all), H5READER_ERROR_ARGUMENT, "\"all\"");
    assert_refused(h5reader_set_difference(square, odd), H5READER_ERROR_ARGUMENT, "one axis");
    assert_refused(h5reader_set_intersection(odd, h5reader_select_strided(0, 1, 0)),
                   H5READER_ERROR_ARGUMENT, "step");
    assert_fails(h5reader_selection_ranges(odd, two, sizeof two, &count), H5READER_ERROR_BUFFER,
                 "3 ranges");
    h5reader_selection_free(square);
    h5reader_selection_free(odd);
    h5reader_selection_free(all);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_agree_with_bits),
        cmocka_unit_test(huge_selections_are_not_expanded),
        cmocka_unit_test(what_is_no_set_is_refused),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
