/* Fails the Nth allocation or read on one rank while the ranks make a view. */
#include "../faults/injection.h"
#include "tree_file.h"

/* Gives whether the fault was reached. */
static bool try_view(h5reader_file *file, const char *group, fault kind, uint64_t number) {
    h5reader_file *view = h5reader_open_view(file, group);
    h5reader_status status = view != NULL ? H5READER_OK : h5reader_last_status();
    bool was_reached = test_max(injection_end());
    test_context("fault %d, number %lu", kind, (unsigned long)number);
    assert_int_equal(test_sum(status), (uint64_t)test_rank_count() * status);
    assert_true(status == H5READER_OK || was_reached);
    h5reader_close_file(view);

    int32_t last = 0;
    view = h5reader_open_view(file, "zones/399");
    assert_ok(
        h5reader_read_attribute(view, "zones/399/x", "number", H5READER_INT32, &last, sizeof last));
    assert_int_equal(last, 399);
    h5reader_close_file(view);
    return was_reached;
}

/* Every fault at first, and then ever fewer. */
static void sweep(const char *group, fault kind, int rank) {
    h5reader *reader = test_reader("backend=auto");
    h5reader_close_file(h5reader_open_file(reader, tree_path()));
    size_t allocations = live_allocations();
    bool was_reached = true;
    for (uint64_t number = 1; was_reached; number += 1 + number / 8) {
        h5reader_file *file = h5reader_open_file(reader, tree_path());
        inject(test_rank() == rank ? kind : FAULT_NONE, number, false);
        was_reached = try_view(file, group, kind, number);
        h5reader_close_file(file);
        assert_int_equal(live_allocations(), allocations);
    }
    h5reader_destroy(reader);
}

static void a_view_has_one_outcome_and_leaks_nothing(void **state) {
    (void)state;
    sweep("kinds", FAULT_NO_MEMORY, 0);
    sweep("zones", FAULT_NO_MEMORY, test_rank_count() - 1);
    sweep("zones", FAULT_READ_ERROR, test_rank_count() - 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_view_has_one_outcome_and_leaks_nothing)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, tree_setup);
}
