/* A program that starts MPI at MPI_THREAD_SINGLE gets no thread, whatever the options say. */
#include "sample.h"

#include <stdlib.h>

enum { SIZE = 1 << 20 };

static const char *path;

static void write_column(const char *name) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(name);
    write_vector(file, "column", H5T_NATIVE_INT32, SIZE, values);
    close_file(file);
    free(values);
}

static int write_file(void **state) {
    (void)state;
    path = scratch_file("column.h5", write_column);
    return 0;
}

static void reads_use_the_calling_thread_and_say_so(const char *backend) {
    h5reader_file *file = test_open(path, "backend=%s,threads=2,concurrent_requests=2", backend);
    h5reader_dataset *column = test_dataset(file, "column");
    h5reader_selection *all = h5reader_select_all();
    static int64_t out[SIZE];
    h5reader_read read = {column, all, H5READER_INT64, out, sizeof out, 0};
    assert_ok(h5reader_read_many(file, &read, 1));
    out[SIZE - 1] = 0;
    h5reader_pending *pending = h5reader_start_reads(file, &read, 1);
    assert_non_null(h5reader_blocking_reason(pending));
    assert_true(h5reader_is_done(pending));
    assert_ok(h5reader_wait(pending));
    assert_int_equal(out[SIZE - 1], sample_value(SIZE - 1));
    assert_between(test_statistics(file).threads, 0, 1);
    h5reader_selection_free(all);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void a_strict_reader_is_refused(void **state) {
    (void)state;
    assert_refused(h5reader_create("threads=2,strict=true"), H5READER_ERROR_UNSUPPORTED,
                   "MPI_THREAD_SINGLE");
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SINGLE, &provided);
    const struct CMUnitTest tests[] = {
        on_every_backend(reads_use_the_calling_thread_and_say_so),
        cmocka_unit_test(a_strict_reader_is_refused),
    };
    if (provided != MPI_THREAD_SINGLE) {
        MPI_Finalize();
        return 77;
    }
    return RUN_TESTS(argc, argv, tests, write_file); /* which ends MPI */
}
