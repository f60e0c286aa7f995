/* What decides whether libsonata_mpi reads collectively. The joint read here is a blocking
 * reduction, so a test hangs or fails if only some ranks enter it. */
#include "meeting.h"

#include "random.h"
#include "runner.h"

#include <time.h>
#include <unistd.h>

enum { LONG_PATIENCE = 1000, MANY_RANGES = 100 };

static MPI_Comm of_reads;

static meeting *create(double patience) {
    meeting *m = meeting_create(h5reader_comm_handle(MPI_COMM_WORLD), patience);
    assert_non_null(m);
    return m;
}

static void pause_for(uint64_t microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)microseconds * 1000}, NULL);
}

/* Succeeds if all ranks give the same number, as a collective read does for the same column. */
static bool read_column(void *column) {
    int most[] = {*(int *)column, -*(int *)column};
    MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_INT, MPI_MAX, of_reads);
    return most[0] == -most[1];
}

static uint64_t read_columns(meeting *m, int count) {
    uint64_t together = 0;
    for (int column = 0; column < count; column++) {
        together += meeting_read_together(m, MANY_RANGES, read_column, &column);
    }
    return together;
}

static void ranks_in_step_always_read_together(void **state) {
    (void)state;
    meeting *m = create(LONG_PATIENCE);
    pause_for(is_last_rank() ? 20000 : 0);
    assert_int_equal(read_columns(m, 20), 20);
}

static void a_rank_may_read_more_cells_than_the_others_and_then_reduce(void **state) {
    (void)state;
    meeting *m = create(0.05);
    const uint64_t together = read_columns(m, test_rank() == 0 ? 1000 : 2);
    assert_in_range(together, 0, 2);
    assert_int_equal(test_max(together), together);
}

static bool read_slowly(void *column) {
    pause_for(50000);
    return read_column(column);
}

static void reads_of_one_cell_stop_being_joint_and_scattered_ones_do_not(void **state) {
    (void)state;
    int column = 0;
    int together = 0;
    meeting *m = create(0.2);
    while (meeting_read_together(m, 1, read_slowly, &column)) {
        assert_true(++together <= 5);
    }
    m = create(1);
    for (int read = 0; read < 25; read++) {
        const size_t ranges = is_last_rank() ? MANY_RANGES : 0;
        assert_true(meeting_read_together(m, ranges, read_slowly, &column));
    }
}

static void ranks_that_were_far_apart_read_together_again(void **state) {
    (void)state;
    meeting *m = create(0.02);
    if (!is_last_rank()) {
        assert_int_equal(read_columns(m, 5), 0);
    }
    test_barrier();
    if (is_last_rank()) {
        assert_int_equal(read_columns(m, 5), 0);
    }
    /* On a busy machine it can take a few tries, each after twice as many reads. */
    for (int reads = 4; test_max(read_columns(m, reads)) == 0; reads *= 2) {
        pause_for(500000);
        test_barrier();
    }
}

static void different_columns_are_read_alone_and_tried_ever_less_often(void **state) {
    (void)state;
    meeting *m = create(LONG_PATIENCE);
    int column = test_rank();
    for (int read = 0; read < 100; read++) {
        assert_false(meeting_read_together(m, MANY_RANGES, read_column, &column));
    }
    assert_int_equal(read_columns(m, 27), 0);
    assert_int_equal(read_columns(m, 5), 5);
}

/* Pauses are about as long as the patience, so ranks leave at every point of a meeting. Afterwards
 * rank 0 waits for the last rank outside MPI, where it could not help a collective call along. */
static void all_ranks_decide_alike_whatever_the_timing(void **state) {
    (void)state;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(12);
         seed++) {
        const uint64_t patience = UINT64_C(100) << seed % 8;
        test_random random = {seed * 100 + (uint64_t)test_rank()};
        meeting *m = create((double)patience * 1e-6);
        uint64_t together = 0;
        for (uint64_t reads = 4 + random_below(&random, 6); reads > 0; reads--) {
            pause_for(random_below(&random, 2 * patience));
            together += read_columns(m, 1);
        }
        const char *done = scratch_path("done%d", (int)seed);
        if (is_last_rank()) {
            assert_int_equal(symlink("/", done), 0);
        }
        while (test_rank() == 0 && access(done, F_OK) != 0) {
            pause_for(1000);
        }
        assert_int_equal(test_max(together), together);
    }
}

static int duplicate_world(void **state) {
    (void)state;
    return MPI_Comm_dup(MPI_COMM_WORLD, &of_reads);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_in_step_always_read_together),
        cmocka_unit_test(a_rank_may_read_more_cells_than_the_others_and_then_reduce),
        cmocka_unit_test(reads_of_one_cell_stop_being_joint_and_scattered_ones_do_not),
        cmocka_unit_test(ranks_that_were_far_apart_read_together_again),
        cmocka_unit_test(different_columns_are_read_alone_and_tried_ever_less_often),
        cmocka_unit_test(all_ranks_decide_alike_whatever_the_timing),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, duplicate_world);
}
