/* The rules that hold for every call: handles, selections, options, and the application's HDF5. */
#include "sample.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void a_null_handle_keeps_the_earlier_message(const char *backend) {
    const char *path = scratch_path("absent.h5");
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_file *file = h5reader_open_file(reader, path);
    h5reader_dataset *dataset = h5reader_open_dataset(file, "x");
    int32_t out = 0;
    assert_fails(read_all(dataset, H5READER_INT32, &out, sizeof out), H5READER_ERROR_NOT_FOUND,
                 path);
    assert_refused(h5reader_open_field(dataset, "x"), H5READER_ERROR_NOT_FOUND, path);
    assert_refused(h5reader_describe(dataset), H5READER_ERROR_NOT_FOUND, path);
    assert_refused(h5reader_list_group(file, "/"), H5READER_ERROR_NOT_FOUND, path);
    assert_fails(h5reader_read_many(file, NULL, 0), H5READER_ERROR_NOT_FOUND, path);

    file = h5reader_open_file(reader, sample_path());
    dataset = test_dataset(file, "gzip");
    assert_fails(read_range(dataset, 91, 57, H5READER_INT32, &out, sizeof out),
                 H5READER_ERROR_ARGUMENT, "91");
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    h5reader_destroy(reader);

    assert_refused(h5reader_open_file(h5reader_create("colour=red"), sample_path()),
                   H5READER_ERROR_OPTION, "colour");
}

static void a_null_handle_is_not_blamed_on_an_unrelated_failure(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_fails(sample_read(column, 0, SAMPLE_SIZE + 1), H5READER_ERROR_BOUNDS, NULL);
    assert_refused(h5reader_open_dataset(NULL, "gzip"), H5READER_ERROR_ARGUMENT, "file is NULL");

    /* Here the NULL may well be that dataset's, so the cause is offered but not asserted. */
    assert_null(h5reader_open_dataset(file, "absent"));
    assert_ok(sample_read(column, 0, 1));
    assert_refused(h5reader_describe(NULL), H5READER_ERROR_NOT_FOUND, "dataset is NULL, perhaps");
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void the_environment_cannot_make_independent_reads_collective(void **state) {
    (void)state;
    if (!test_mpi_running()) {
        skip();
    }
    setenv("H5READER_OPTIONS", "collective_transfer=true", 1);
    h5reader *reader = make_collective_reader(MPI_COMM_WORLD, true, false);
    unsetenv("H5READER_OPTIONS");
    assert_refused(reader, H5READER_ERROR_OPTION, "independent reads");
}

static void rows_are_read_without_a_selection(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *matrix = test_dataset(file, "matrix");
    int32_t out[2 * SAMPLE_WIDTH];
    assert_ok(h5reader_read_rows(matrix, 3, 5, H5READER_INT32, out, sizeof out));
    assert_int_equal(out[2 * SAMPLE_WIDTH - 1], sample_value(5 * SAMPLE_WIDTH - 1));
    assert_fails(
        h5reader_read_rows(matrix, 3, is_last_rank() ? 2 : 4, H5READER_INT32, out, sizeof out),
        H5READER_ERROR_ARGUMENT, "after its end");
    h5reader_close_dataset(matrix);
    h5reader_close_file(file);
}

static void closing_null_does_nothing(void **state) {
    (void)state;
    assert_null(h5reader_create("colour=red"));
    h5reader_destroy(NULL);
    h5reader_close_file(NULL);
    h5reader_close_dataset(NULL);
    h5reader_selection_free(NULL);
    h5reader_listing_free(NULL);
    h5reader_free_strings(NULL, 0);
    assert_int_equal(h5reader_selection_size(NULL), 0);
    assert_message_has("colour");
}

static size_t open_descriptors(void) {
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    assert_that(folder, "cannot list the descriptors");
    while (readdir(folder)) {
        count++;
    }
    closedir(folder);
    return count;
}

/* `order` names the reader, file, dataset and field by their first letters, with x for the field.
 */
static void close_in_order(const char *backend, const char *order) {
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    h5reader_dataset *records = test_dataset(file, "records");
    h5reader_dataset *field = h5reader_open_field(records, "value");
    for (; *order; order++) {
        if (strchr(order, 'x')) {
            assert_ok(sample_read(field, 10, 20));
        }
        h5reader_destroy(*order == 'r' ? reader : NULL);
        h5reader_close_file(*order == 'f' ? file : NULL);
        h5reader_close_dataset(*order == 'd' ? records : NULL);
        h5reader_close_dataset(*order == 'x' ? field : NULL);
    }
}

static void handles_close_in_any_order(const char *backend) {
    static const char *const orders[] = {"rfdx", "dfrx", "fxrd", "rxdf", "dxfr", "frxd"};
    close_in_order(backend, "xdfr");
    size_t descriptors = open_descriptors();
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        close_in_order(backend, orders[i]);
        assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET), 0);
    }
    assert_int_equal(open_descriptors(), descriptors);
}

static herr_t count_error(hid_t stack, void *count) {
    (void)stack;
    ++*(int *)count;
    return 0;
}

static void the_hdf5_error_handler_is_left_alone(const char *backend) {
    H5E_auto2_t usual = NULL;
    void *usual_data = NULL;
    int errors = 0;
    assert_hdf5(H5Eget_auto2(H5E_DEFAULT, &usual, &usual_data));
    assert_hdf5(H5Eset_auto2(H5E_DEFAULT, count_error, &errors));

    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    assert_null(h5reader_open_dataset(file, "absent/deeper"));
    assert_int_equal(errors, 0);
    assert_true(H5Fopen(scratch_path("absent.h5"), H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
    assert_int_equal(errors, 1);
    h5reader_close_file(file);
    assert_hdf5(H5Eset_auto2(H5E_DEFAULT, usual, usual_data));
}

static void read_every_column(h5reader_file *file) {
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read(column, 490, 520));
        h5reader_close_dataset(column);
    }
}

static void the_application_may_have_the_file_open(const char *backend) {
    hid_t before = H5Fopen(sample_path(), H5F_ACC_RDONLY, H5P_DEFAULT);
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    read_every_column(file);
    close_file(before);
    read_every_column(file);

    hid_t after = H5Fopen(sample_path(), H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(after, "gzip", H5P_DEFAULT);
    read_every_column(file);
    h5reader_close_file(file);
    assert_true(H5Dget_storage_size(dataset) > 0);
    assert_hdf5(H5Dclose(dataset));
    close_file(after);
}

static void the_application_may_have_the_file_open_for_writing(void **state) {
    (void)state;
    const char *path = scratch_path("own-%d.h5", test_rank());
    write_sample(path);
    hid_t writer = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    h5reader *reader = make_default_reader();
    h5reader_file *file = h5reader_open_file(reader, path);
    assert_made(file);
    read_every_column(file);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    close_file(writer);
}

static void two_readers_share_a_file(const char *backend) {
    h5reader_file *first = test_open(sample_path(), "backend=%s", backend);
    h5reader_file *second = test_open(sample_path(), "backend=%s", backend);
    read_every_column(first);
    uint64_t requests = test_statistics(first).requests;
    read_every_column(second);
    assert_int_equal(test_statistics(first).requests, requests);
    h5reader_close_file(first);
    uint64_t before = test_total_statistics(second).requests;
    read_every_column(second);
    assert_true(test_total_statistics(second).requests > before);
    h5reader_close_file(second);
}

static void the_file_is_never_changed(const char *backend) {
    struct stat before;
    struct stat after;
    assert_int_equal(stat(sample_path(), &before), 0);
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    read_every_column(file);
    h5reader_close_file(file);
    assert_int_equal(stat(sample_path(), &after), 0);
    assert_memory_equal(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim);
}

static void values_arrive_in_the_callers_order(const char *backend) {
    const h5reader_range ranges[] = {{3, 4},     {1, 2},     {0, 1}, {7, 7},
                                     {498, 503}, {500, 502}, {0, 1}};
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read_ranges(column, ranges, COUNT_OF(ranges)));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void selections_copy_their_input_and_serve_many_datasets(const char *backend) {
    uint64_t rows[] = {9, 2};
    h5reader_selection *selection = h5reader_select_indices(rows, 2);
    rows[0] = rows[1] = UINT64_MAX;
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *column = test_dataset(file, "gzip");
    h5reader_dataset *matrix = test_dataset(file, "matrix");

    int32_t out[2][SAMPLE_WIDTH];
    assert_ok(h5reader_read_selection(column, selection, H5READER_INT32, out, sizeof out));
    assert_int_equal(out[0][0], sample_value(9));
    assert_int_equal(out[0][1], sample_value(2));
    assert_ok(h5reader_read_selection(matrix, selection, H5READER_INT32, out, sizeof out));
    assert_int_equal(out[0][0], sample_value(9 * SAMPLE_WIDTH));
    assert_int_equal(out[1][SAMPLE_WIDTH - 1], sample_value(3 * SAMPLE_WIDTH - 1));

    h5reader_close_dataset(matrix);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    h5reader_selection_free(selection);
}

static void an_empty_selection_needs_no_buffer(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(read_range(column, 5, 5, H5READER_NATIVE, NULL, 0));
        assert_ok(read_range(column, SAMPLE_SIZE, SAMPLE_SIZE, H5READER_NATIVE, NULL, 0));
        h5reader_close_dataset(column);
    }
    assert_ok(h5reader_read_many(file, NULL, 0));
    assert_int_equal(test_statistics(file).requests, 0);
    h5reader_close_file(file);
}

static void one_bad_read_stops_a_batch_before_any_io(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    h5reader_selection *some = h5reader_select_strided(0, 4, 1);
    int32_t out[4];
    const h5reader_read reads[] = {{column, some, H5READER_INT32, out, sizeof out, 0},
                                   {column, some, H5READER_INT64, out, sizeof out, 0}};
    assert_fails(h5reader_read_many(file, reads, 2), H5READER_ERROR_BUFFER, NULL);
    assert_int_equal(test_statistics(file).requests, 0);
    h5reader_selection_free(some);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* Destroys the reader. */
static void check_backend_in_use(h5reader *reader, const char *backend) {
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    assert_made(file);
    assert_string_equal(h5reader_backend_name(file), backend);
    assert_null(h5reader_fallback_reason(file));
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void a_factory_an_option_or_the_environment_chooses_the_backend(void **state) {
    (void)state;
    check_backend_in_use(make_default_reader(), "serial");
    check_backend_in_use(make_aggregating_reader(), "aggregating");
    check_backend_in_use(h5reader_create("backend=aggregating,max_gap=1MiB"), "aggregating");
    if (test_mpi_running()) {
        check_backend_in_use(make_collective_reader(MPI_COMM_WORLD, true, true), "collective");
    }
    setenv("H5READER_OPTIONS", "backend=aggregating", 1);
    check_backend_in_use(make_default_reader(), "aggregating");
    check_backend_in_use(test_reader("backend=collective"), "aggregating");
    setenv("H5READER_OPTIONS", "max_gap=0", 1);
    check_backend_in_use(make_aggregating_reader(), "aggregating");
    setenv("H5READER_OPTIONS", "bakend=serial", 1);
    assert_refused(make_default_reader(), H5READER_ERROR_OPTION, "H5READER_OPTIONS");
    unsetenv("H5READER_OPTIONS");
}

static void every_option_takes_its_stated_default(void **state) {
    (void)state;
    size_t count = 0;
    for (const h5reader_option_info *option; (option = h5reader_option_at(count)); count++) {
        assert_true(strlen(option->help) > 0);
        if (option->default_value[0] != '\0') {
            h5reader_destroy(test_reader("%s=%s", option->name, option->default_value));
        }
    }
    assert_true(count > 0);
}

static void an_older_statistics_struct_is_not_overrun(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    read_every_column(file);
    h5reader_statistics older = {.bytes_wanted = 12345};
    size_t size = offsetof(h5reader_statistics, bytes_wanted);
    assert_ok(h5reader_file_statistics(file, &older, size));
    assert_true(older.bytes_read > 0);
    assert_ok(h5reader_job_statistics(file, &older, &older, &older, size));
    assert_int_equal(older.bytes_wanted, 12345);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_null_handle_keeps_the_earlier_message),
        on_every_backend(a_null_handle_is_not_blamed_on_an_unrelated_failure),
        cmocka_unit_test(the_environment_cannot_make_independent_reads_collective),
        on_every_backend(rows_are_read_without_a_selection),
        cmocka_unit_test(closing_null_does_nothing),
        on_every_backend(handles_close_in_any_order),
        on_every_backend(the_hdf5_error_handler_is_left_alone),
        on_every_backend(the_application_may_have_the_file_open),
        cmocka_unit_test(the_application_may_have_the_file_open_for_writing),
        on_every_backend(two_readers_share_a_file),
        on_every_backend(the_file_is_never_changed),
        on_every_backend(values_arrive_in_the_callers_order),
        on_every_backend(selections_copy_their_input_and_serve_many_datasets),
        on_every_backend(an_empty_selection_needs_no_buffer),
        on_every_backend(one_bad_read_stops_a_batch_before_any_io),
        cmocka_unit_test(a_factory_an_option_or_the_environment_chooses_the_backend),
        cmocka_unit_test(every_option_takes_its_stated_default),
        cmocka_unit_test(an_older_statistics_struct_is_not_overrun),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
