/* The planner's count of messages, when 30,000 ranks read one small dataset. */
#include "sample.h"

#include <h5reader/plan.h>
#include <stdlib.h>

enum { RANKS = 30000 };

static uint64_t most_messages_received(const char *options, int node_count) {
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    h5reader_selection *rows = h5reader_select_strided(0, 100, 1);
    const h5reader_selection **selections = test_allocate(RANKS, sizeof(h5reader_selection *));
    for (size_t i = 0; i < RANKS; i++) {
        selections[i] = rows;
    }
    h5reader_plan *plan = h5reader_plan_job(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                                            .options = options,
                                                            .rank_count = RANKS,
                                                            .node_count = node_count,
                                                            .datasets = &column,
                                                            .dataset_count = 1,
                                                            .selections = selections});
    assert_made(plan);
    assert_int_equal(plan->total->requests, 1);
    uint64_t most = plan->most_messages_received;
    h5reader_plan_free(plan);
    free((void *)selections);
    h5reader_selection_free(rows);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return most;
}

static void an_aggregator_hears_once_from_each_node(void **state) {
    (void)state;
    assert_int_equal(most_messages_received("backend=collective,relay=never", 750), RANKS - 1);
    assert_between(most_messages_received("backend=collective", 750), 750, 751);
}

static void no_rank_hears_from_many_more_than_a_thousand(void **state) {
    (void)state;
    static const int node_counts[] = {1, 1001, RANKS};
    for (size_t i = 0; i < COUNT_OF(node_counts); i++) {
        test_context("%d nodes", node_counts[i]);
        assert_between(most_messages_received("backend=collective", node_counts[i]), 1, 1001);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_aggregator_hears_once_from_each_node),
        cmocka_unit_test(no_rank_hears_from_many_more_than_a_thousand),
    };
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
