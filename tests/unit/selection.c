/* Canonical order, and the way back to the caller's. */
#include "selection/selection.h"
#include "selection/parallel_sort.h"
#include "support.h"

enum { EXTENT = 5000, MOST_ITEMS = 200, LONGEST = 30 };

static void assert_round_trip(h5reader_selection *selection, const uint64_t *expected,
                              size_t size) {
    static uint64_t back[MOST_ITEMS * LONGEST];
    assert_made(selection);
    assert_int_equal(h5reader_selection_size(selection), size);
    assert_ok(h5reader_selection_indices(selection, UINT64_MAX, back, sizeof back));
    assert_memory_equal(back, expected, size * sizeof *back);
    const axis *runs = &selection->axes[0]->runs;
    for (uint64_t run = 0; run < runs->count; run++) {
        assert_true(axis_start(runs, run) < axis_end(runs, run));
        assert_true(run == 0 || axis_end(runs, run - 1) <= axis_start(runs, run));
    }
    h5reader_selection_free(selection);
}

static void any_ranges_come_back_in_the_callers_order(void **state) {
    (void)state;
    static uint64_t indices[MOST_ITEMS * LONGEST];
    for (uint64_t seed = 0; seed < test_seed_count(300); seed++) {
        test_random random = {test_first_seed() + seed};
        h5reader_range ranges[MOST_ITEMS];
        size_t count = random_below(&random, MOST_ITEMS);
        uint64_t spread = UINT64_C(1) << random_between(&random, 4, 62);
        size_t size = 0;
        for (size_t i = 0; i < count; i++) {
            ranges[i].begin = random_below(&random, spread);
            ranges[i].end = ranges[i].begin + random_below(&random, LONGEST);
            for (uint64_t index = ranges[i].begin; index < ranges[i].end; index++) {
                indices[size++] = index;
            }
        }
        assert_round_trip(h5reader_select_ranges(ranges, count), indices, size);
        assert_round_trip(h5reader_select_indices(indices, size), indices, size);
    }
}

static void strides_and_products_hold_no_list(void **state) {
    (void)state;
    h5reader_selection *axes[] = {h5reader_select_strided(1, UINT64_C(1) << 40, 4),
                                  h5reader_select_strided(0, 1 << 20, 2)};
    h5reader_selection *product = h5reader_select_product(axes, 2);
    assert_made(product);
    assert_int_equal(h5reader_selection_size(product), UINT64_C(1) << 57);
    assert_ptr_equal(product->axes[0], axes[0]->axes[0]);
    assert_null(product->axes[0]->runs.starts);
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
    assert_int_equal(axis_index_at(&product->axes[0]->runs, 1000), 4001);
    h5reader_selection_free(product);
}

static void consecutive_indices_become_one_run(void **state) {
    (void)state;
    uint64_t indices[EXTENT];
    for (size_t i = 0; i < EXTENT; i++) {
        indices[i] = EXTENT - i;
    }
    h5reader_selection *selection = h5reader_select_indices(indices, EXTENT);
    assert_made(selection);
    assert_int_equal(selection->axes[0]->runs.count, 1);
    assert_round_trip(selection, indices, EXTENT);
}

/* Enough of them for the buckets; spread out, bunched together, and too wide to pack. */
static void a_large_selection_sorted_on_threads_keeps_its_order(void **state) {
    (void)state;
    enum { COUNT = 70000 };
    static uint64_t indices[COUNT];
    static uint64_t listed[COUNT];
    const uint64_t limits[] = {UINT64_C(1) << 26, 3, 5000, UINT64_C(1) << 62};
    set_sorting_threads(3);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        test_random random = {i};
        for (size_t k = 0; k < COUNT; k++) {
            indices[k] = (i == 2 ? 1 << 30 : 0) + random_below(&random, limits[i]);
        }
        h5reader_selection *selection = h5reader_select_indices(indices, COUNT);
        const axis *runs = &selection->axes[0]->runs;
        for (uint64_t run = 1; run < runs->count; run++) {
            assert_true(axis_end(runs, run - 1) <= axis_start(runs, run));
        }
        assert_ok(h5reader_selection_indices(selection, INT64_MAX, listed, sizeof listed));
        assert_memory_equal(listed, indices, sizeof indices);
        h5reader_selection_free(selection);
    }
}

/* A union of 2^15 parts, named 2^15 + 1 times. Listing those would take 8 GiB. */
static void a_union_past_the_limit_is_refused_before_it_is_listed(void **state) {
    (void)state;
    enum { COUNT = 1 << 15 };
    static h5reader_selection *parts[COUNT + 1];
    h5reader_selection *selection = h5reader_select_all();
    for (size_t level = 0; level < 2; level++) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            parts[i] = selection;
        }
        assert_made(selection);
        selection = h5reader_select_union(parts, COUNT + level);
        h5reader_selection_free(parts[0]);
    }
    assert_refused(selection, H5READER_ERROR_LIMIT, "at most 2^30 parts");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_selection_sorted_on_threads_keeps_its_order),
        cmocka_unit_test(any_ranges_come_back_in_the_callers_order),
        cmocka_unit_test(a_union_past_the_limit_is_refused_before_it_is_listed),
        cmocka_unit_test(strides_and_products_hold_no_list),
        cmocka_unit_test(consecutive_indices_become_one_run),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
