/* Whichever allocation fails on whichever rank, all ranks come to an end, on every kind of route.
 */
#include "injection.h"
#include "sample.h"

#include "backends/built_in.h"
#include "exchange/played_job.h"

#include <inttypes.h>

enum { RANKS = 24, NODES = 3 };

static h5reader_status discard(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    (void)self, (void)position, (void)count, (void)elements;
    return H5READER_OK;
}

typedef struct {
    const char *options;
    uint64_t rows, apart; /* that a rank wants, and between the first rows of two ranks */
} job_kind;

/* Returns whether the fault was reached. */
static bool play_with_fault(h5reader_dataset *column, const job_kind *kind, uint64_t number) {
    static played_rank ranks[RANKS];
    static sink sinks[RANKS];
    part_list parts[RANKS] = {0};
    placed_read reads[RANKS];
    for (size_t i = 0; i < RANKS; i++) {
        h5reader_selection *rows =
            h5reader_select_strided(i * kind->apart, i * kind->apart + kind->rows, 1);
        assert_ok(parts_create(&parts[i], &column->stored.geometry, rows, false));
        h5reader_selection_free(rows);
        sinks[i] = (sink){.put = discard};
        parts[i].sinks[0] = &sinks[i];
        local_read read = read_of_parts(&parts[i], &column->stored);
        reads[i] = (placed_read){read.transfer, .selections = read.selections};
        ranks[i] = (played_rank){.reads = &reads[i], .read_count = 1};
    }
    option_set o;
    assert_ok(options_load(&o, kind->options));
    policy rules = make_policy(POLICY_COLLECTIVE, &o, &column->file->site.base, 1, NULL);
    batch_plan plan = {.job = {&o, &rules, .rank_count = RANKS, .node_count = NODES}};
    size_t live = live_allocations();
    inject(FAULT_NO_MEMORY, number, false);
    h5reader_status status = play_two_phase(plan, ranks, NULL, (stream_setup){.rules = &rules});
    bool was_reached = injection_end();
    assert_int_equal(status, was_reached ? H5READER_ERROR_MEMORY : H5READER_OK);
    assert_int_equal(live_allocations(), live);
    for (size_t i = 0; i < RANKS; i++) {
        assert_true(was_reached || sinks[i].taken == kind->rows);
        parts_free(&parts[i]);
    }
    return was_reached;
}

static void a_failed_allocation_leaves_no_rank_waiting(void **state) {
    (void)state;
    static const job_kind kinds[] = {
        {"aggregators=12,relay=never", 800, 800}, /* sparse */
        {"aggregators=2,relay=always", 800, 800},
        {"aggregators=2", SAMPLE_SIZE, 0}, /* a tree */
    };
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint64_t number = 1;
        do {
            test_context("%s, allocation %" PRIu64, kinds[i].options, number);
        } while (play_with_fault(column, &kinds[i], number++));
        assert_true(number > 10 * RANKS);
    }
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_leaves_no_rank_waiting)};
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
