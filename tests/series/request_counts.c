/* The reads that open a series do not grow with the ranks, and its collective calls are few. */
#include "../views/counting.h"
#include "fixtures.h"

#include <unistd.h>

static uint64_t requests_to_open(const char *path, int ranks, const char *options) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank() < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    uint64_t requests = 0;
    if (comm != MPI_COMM_NULL) {
        h5reader *reader = h5reader_create_mpi(comm, options);
        h5reader_series *series = h5reader_open_series(reader, path, NULL);
        assert_made(series);
        assert_true(number_at(series, 100, "energy", NULL) == -100);
        requests = h5reader_describe_series(series)->scan_requests;
        h5reader_close_series(series);
        h5reader_destroy(reader);
        MPI_Comm_free(&comm);
    }
    return test_max(requests);
}

/* The paths are relative, and only rank 0 stands where they lead to files. So the other ranks
 * cannot have read, and rank 0's count is the job's. */
static void rank_0_reads_as_much_for_a_job_as_for_itself(void **state) {
    (void)state;
    static const char *const paths[] = {"one.h5", "each_%T.h5"};
    static const char *const options[] = {"backend=serial", "backend=collective", "backend=phdf5",
                                          "backend=collective,collective_metadata=false"};
    scratch_file("one.h5", write_openpmd);
    openpmd_files("each");
    assert_int_equal(chdir(test_rank() == 0 ? scratch_path(".") : "/"), 0);
    assert_int_equal(test_sum(access(paths[0], F_OK) == 0), 1);
    for (size_t i = 0; i < COUNT_OF(paths) * COUNT_OF(options); i++) {
        const char *path = paths[i % COUNT_OF(paths)];
        const char *chosen = options[i / COUNT_OF(paths)];
        test_context("%s, %s", path, chosen);
        const uint64_t alone = requests_to_open(path, 1, chosen);
        assert_true(alone > 0);
        assert_int_equal(requests_to_open(path, test_rank_count(), chosen), alone);
    }
    assert_int_equal(chdir("/"), 0);
}

static void each_call_makes_few_collective_calls(void **state) {
    (void)state;
    const char *path = scratch_file("one.h5", write_openpmd);
    h5reader *reader = test_reader("backend=collective");
    h5reader_series *series = NULL;
    h5reader_dataset *first = NULL;
    h5reader_dataset *next = NULL;
    assert_collective_calls(reader, 2, series = h5reader_open_series(reader, path, NULL));
    assert_collective_calls(reader, 0, assert_true(number_at(series, 100, "energy", NULL) == -100));
    assert_collective_calls(reader, 4, first = h5reader_open_step_dataset(series, 20, "energy"));
    assert_collective_calls(reader, 2, next = h5reader_open_step_dataset(series, 100, "energy"));
    assert_true(first != NULL && next != NULL);
    h5reader_close_dataset(first);
    h5reader_close_dataset(next);
    assert_collective_calls(reader, 0, h5reader_close_series(series));
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rank_0_reads_as_much_for_a_job_as_for_itself),
        cmocka_unit_test(each_call_makes_few_collective_calls)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
