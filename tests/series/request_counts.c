/* The reads that open a series do not grow with the ranks, and its collective calls are few. */
#include "../views/counting.h"
#include "fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

enum { LONG_STEPS = 100 };

static void write_long_step(hid_t file, int step, double sign) {
    char group[32];
    snprintf(group, sizeof group, "data/%d", step);
    write_number(file, group, "time", sign * step);
    write_attribute(file, group, "empty", H5T_NATIVE_INT, 0, &step);
    write_string_attribute(file, group, "label", step % 2 ? "odd" : "even");
    write_number(file, group, "dt", 0.5);
}

static void write_long_series(const char *folder, double sign) {
    assert_int_equal(mkdir(scratch_path("%s", folder), 0700), 0);
    const hid_t whole = create_openpmd(scratch_path("%s/long.h5", folder));
    for (int step = 0; step < LONG_STEPS; step++) {
        const hid_t own = create_openpmd(scratch_path("%s/long_%d.h5", folder, step));
        write_long_step(own, step, sign);
        write_long_step(whole, step, sign);
        close_file(own);
    }
    close_file(whole);
}

static uint64_t bytes_this_process_has_read(void) {
    char line[64] = "";
    FILE *counts = fopen("/proc/self/io", "r");
    assert_true(counts != NULL && fgets(line, sizeof line, counts) != NULL);
    fclose(counts);
    return strtoull(line + strlen("rchar:"), NULL, 10);
}

static void check_long_series(const char *path, uint64_t scanners) {
    test_context("%s", path);
    h5reader *reader = test_reader("backend=collective");
    h5reader_series *series = NULL;
    const uint64_t before = bytes_this_process_has_read();
    assert_collective_calls(reader, 4, series = h5reader_open_series(reader, path, NULL));
    assert_made(series);
    assert_int_equal(test_sum(bytes_this_process_has_read() - before > 4096), scanners);
    h5reader *local = h5reader_create(NULL);
    h5reader_series *alone = h5reader_open_series(local, path, NULL);
    assert_made(alone);
    assert_int_equal(h5reader_describe_series(series)->held_bytes,
                     h5reader_describe_series(alone)->held_bytes);
    for (int step = 0; step < LONG_STEPS; step++) {
        assert_true(h5reader_describe_series(series)->times[step] == step);
        assert_text_at(series, step, ".", "label", step % 2 ? "odd" : "even");
    }
    assert_false(varies(series, ".", "empty") || varies(series, ".", "dt") ||
                 varies(series, "/", "author"));
    h5reader_close_series(alone);
    h5reader_close_series(series);
    h5reader_destroy(local);
    h5reader_destroy(reader);
}

static void ranks_share_a_long_series_if_they_see_rank_0_s_files(void **state) {
    (void)state;
    if (test_rank() == 0) {
        write_long_series("here", 1);
        write_long_series("there", -1);
    }
    test_barrier();
    /* Of 8 ranks, 0, 2 and 4 have a share. */
    for (uint64_t scanners = 3; scanners >= 2; scanners--) {
        assert_int_equal(chdir(scratch_path(scanners == 2 && test_rank() == 2 ? "there" : "here")),
                         0);
        check_long_series("long.h5", scanners);
        check_long_series("long_%T.h5", scanners);
    }
    assert_int_equal(chdir("/"), 0);
    for (int step = 90; step > 0; step -= 80) {
        test_barrier();
        assert_true(test_rank() > 0 || truncate(scratch_path("here/long_%d.h5", step), 0) == 0);
        test_barrier();
        assert_null(try_series(scratch_path("here/long_%%T.h5"), NULL));
        assert_message_has(step == 90 ? "long_90.h5" : "long_10.h5");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rank_0_reads_as_much_for_a_job_as_for_itself),
        cmocka_unit_test(ranks_share_a_long_series_if_they_see_rank_0_s_files),
        cmocka_unit_test(each_call_makes_few_collective_calls)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
