/* Aggregators spread over nodes, which may be uneven, and then over each node's sockets. */
#include "job.h"

/* Collective. The aggregators among the ranks of a part of the machine, and the number of parts. */
static uint64_t count_within(MPI_Comm part, bool is_aggregator, uint64_t *part_count) {
    int rank = 0;
    int count = is_aggregator;
    MPI_Comm_rank(part, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, part);
    *part_count = test_sum(rank == 0);
    return (uint64_t)count;
}

/* With as many aggregators as parts each has one; with twice as many, two if it has the ranks. */
static void check_spread(int split_type) {
    MPI_Comm part;
    int size = 0;
    uint64_t parts = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &size);
    count_within(part, false, &parts);
    assert_true(parts > 1);
    for (uint64_t each = 1; each <= 2; each++) {
        uint64_t expected = each < (uint64_t)size ? each : (uint64_t)size;
        int rank = 0;
        MPI_Comm_rank(part, &rank);
        char options[64];
        snprintf(options, sizeof options, "aggregators=%d",
                 (int)test_sum(rank == 0 ? expected : 0));
        assert_int_equal(count_within(part, cost_of_dense(options).own.requests > 0, &parts),
                         expected);
    }
    MPI_Comm_free(&part);
}

static void nodes_share_the_aggregators(void **state) {
    (void)state;
    check_spread(MPI_COMM_TYPE_SHARED);
}

static void nodes_exchange_every_kind_of_column(const char *backend) {
    h5reader_file *file =
        test_open(sample_path(), "backend=%s,aggregators=3,buffer_size=16KiB", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read_comb(column, 20 * (uint64_t)test_rank(), 30, 400, SAMPLE_SIZE));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void sockets_share_the_aggregators(void **state) {
    (void)state;
#ifdef OPEN_MPI
    check_spread(OMPI_COMM_TYPE_SOCKET);
#else
    skip();
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_share_the_aggregators),
        on_every_backend(nodes_exchange_every_kind_of_column),
        cmocka_unit_test(sockets_share_the_aggregators),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
