/* What the system may do to a read without that being an error. */
#include "injection.h"
#include "sample.h"

#include <errno.h>
#include <stdlib.h>

enum { SIZE = 1 << 20 };

static const char *path;

static void write_columns(const char *name) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(name);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, SIZE, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){1 << 14}, WITH_SHUFFLE | WITH_GZIP);
    write_dataset(file, "gzip", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    path = scratch_file("columns.h5", write_columns);
    return 0;
}

static h5reader_statistics read_columns(const char *options) {
    h5reader_file *file = test_open(path, "%s", options);
    for (int i = 0; i < 2; i++) {
        h5reader_dataset *column = test_dataset(file, i == 0 ? "contiguous" : "gzip");
        assert_ok(sample_read_comb(column, 0, 100, 9000, SIZE));
        h5reader_close_dataset(column);
    }
    h5reader_statistics statistics = test_statistics(file);
    h5reader_close_file(file);
    return statistics;
}

static void partial_reads_are_continued(void **state) {
    (void)state;
    inject(FAULT_PARTIAL_READ, 1, true);
    read_columns("backend=serial");
    read_columns("backend=aggregating");
    assert_true(injection_end());
}

static void interrupted_reads_are_repeated(void **state) {
    (void)state;
    for (uint64_t number = 1; number <= 20; number++) {
        inject(FAULT_INTERRUPTED, number, false);
        read_columns("backend=serial");
        assert_true(injection_end());
    }
}

static void threads_that_cannot_start_only_cost_speed(void **state) {
    (void)state;
    for (uint64_t number = 1; number <= 2; number++) {
        inject(FAULT_NO_THREAD, number, true);
        assert_between(read_columns("backend=serial,threads=4").threads, 0, number);
        assert_true(injection_end());
    }
}

/* Whichever thread meets the fault, the caller gets its message. */
static void a_workers_failure_reaches_the_caller(void **state) {
    (void)state;
    size_t allocations = live_allocations();
    h5reader_file *file = test_open(path, "backend=serial,threads=4,cache_size=0,max_request=4KiB");
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(sample_read_comb(column, 0, 1, 9000, SIZE));
    for (uint64_t number = 1; number <= 4; number++) {
        inject(FAULT_READ_ERROR, number, false);
        assert_fails(sample_read_comb(column, 0, 1, 9000, SIZE), H5READER_ERROR_IO, "gzip");
        assert_true(injection_end());
    }
    assert_ok(sample_read_comb(column, 0, 1, 9000, SIZE));
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    assert_int_equal(live_allocations(), allocations);
}

static uint64_t hints_given(const char *options, int error) {
    uint64_t before = read_ahead_calls();
    refuse_reads_without_waiting(error);
    uint64_t stated = read_columns(options).read_ahead_hints;
    refuse_reads_without_waiting(0);
    assert_int_equal(stated, read_ahead_calls() - before);
    return stated;
}

static void only_cold_reads_are_announced(void **state) {
    (void)state;
    assert_int_equal(hints_given("backend=serial", 0), 0);
    assert_between(hints_given("backend=serial", EAGAIN), 100, 200);
    assert_int_equal(hints_given("backend=serial,read_ahead=false", EAGAIN), 0);
}

static uint64_t collective_reads_of_comb(uint64_t length, uint64_t step, int error) {
    h5reader_file *file = test_open(path, "file_system=local");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    refuse_reads_without_waiting(is_last_rank() ? error : 0);
    assert_ok(sample_read_comb(column, length * (uint64_t)test_rank(), length, step, SIZE));
    refuse_reads_without_waiting(0);
    uint64_t reads = test_statistics(file).collective_reads;
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return reads;
}

static void ranks_read_together_what_is_cold_and_interleaved(void **state) {
    (void)state;
    assert_int_equal(collective_reads_of_comb(100, 4000, EAGAIN), test_rank_count() > 1);
    assert_int_equal(collective_reads_of_comb(100, 4000, 0), 0);
    assert_int_equal(collective_reads_of_comb(SIZE / 4, SIZE, EAGAIN), 0);
}

static void a_file_system_that_cannot_tell_cold_from_warm_is_read(void **state) {
    (void)state;
    hints_given("backend=serial", EOPNOTSUPP);
    hints_given("backend=aggregating", ENOSYS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partial_reads_are_continued),
        cmocka_unit_test(interrupted_reads_are_repeated),
        cmocka_unit_test(threads_that_cannot_start_only_cost_speed),
        cmocka_unit_test(a_workers_failure_reaches_the_caller),
        cmocka_unit_test(only_cold_reads_are_announced),
        cmocka_unit_test(ranks_read_together_what_is_cold_and_interleaved),
        cmocka_unit_test(a_file_system_that_cannot_tell_cold_from_warm_is_read),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
