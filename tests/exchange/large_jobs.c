/* The planner's counts, when thousands of ranks read the same dataset. */
#include "sample.h"

#include <h5reader/plan.h>
#include <stdlib.h>

typedef struct {
    uint64_t most_received, most_bytes_sent;
} counts;

static counts plan_same_rows(const char *options, const char *name, uint64_t row_count,
                             int rank_count, int node_count) {
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, name);
    h5reader_selection *rows = h5reader_select_strided(0, row_count, 1);
    const h5reader_selection **selections =
        test_allocate((size_t)rank_count, sizeof(h5reader_selection *));
    for (int i = 0; i < rank_count; i++) {
        selections[i] = rows;
    }
    h5reader_plan *plan = h5reader_plan_job(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                                            .options = options,
                                                            .rank_count = rank_count,
                                                            .node_count = node_count,
                                                            .datasets = &column,
                                                            .dataset_count = 1,
                                                            .selections = selections});
    assert_made(plan);
    assert_between(plan->total->requests, 1, plan->most->aggregators);
    counts seen = {plan->most_messages_received, plan->most->data_bytes_sent};
    h5reader_plan_free(plan);
    free((void *)selections);
    h5reader_selection_free(rows);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return seen;
}

static void without_relays_an_aggregator_hears_from_every_rank(void **state) {
    (void)state;
    counts seen = plan_same_rows("backend=collective,relay=never", "contiguous", 100, 3000, 75);
    assert_int_equal(seen.most_received, 2999);
}

static void in_a_tiny_read_no_rank_hears_from_many(void **state) {
    (void)state;
    static const int jobs[][2] = {{30000, 750}, {3000, 1}, {3000, 1001}, {3000, 3000}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        test_context("%d ranks on %d nodes", jobs[i][0], jobs[i][1]);
        counts seen =
            plan_same_rows("backend=collective", "contiguous", 100, jobs[i][0], jobs[i][1]);
        assert_between(seen.most_received, 1, 128);
    }
}

static void no_rank_sends_a_table_more_than_a_few_times(void **state) {
    (void)state;
    static const char *const names[] = {"contiguous", "gzip"};
    static const int jobs[][2] = {{16, 1}, {100, 3}, {1024, 16}, {1000, 1000}};
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(jobs); i++) {
        const int *job = jobs[i / COUNT_OF(names)];
        const char *name = names[i % COUNT_OF(names)];
        test_context("%s, %d ranks on %d nodes", name, job[0], job[1]);
        counts seen = plan_same_rows("backend=collective", name, SAMPLE_SIZE, job[0], job[1]);
        assert_between(seen.most_bytes_sent, 1, 9 * SAMPLE_SIZE * sizeof(int32_t));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_relays_an_aggregator_hears_from_every_rank),
        cmocka_unit_test(in_a_tiny_read_no_rank_hears_from_many),
        cmocka_unit_test(no_rank_sends_a_table_more_than_a_few_times),
    };
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
