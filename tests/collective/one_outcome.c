/* One outcome on all ranks, whichever backend is in use; and the reader stays usable. */
#include "job.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    h5reader_file *file;
    h5reader_dataset *column;
} opened;

static opened open_column(const char *backend, const char *name) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    return (opened){file, test_dataset(file, name)};
}

static void check_usable_and_close(opened used) {
    assert_ok(sample_read(used.column, (uint64_t)test_rank(), 1200));
    h5reader_close_dataset(used.column);
    h5reader_close_file(used.file);
}

static void a_bad_read_on_one_rank_fails_on_all(const char *backend) {
    opened used = open_column(backend, "gzip");
    h5reader_dataset *column = used.column;
    int32_t out[100];
    for (int culprit = 0; culprit < test_rank_count(); culprit++) {
        bool bad = test_rank() == culprit;
        check_one_outcome(sample_read(column, 19990, bad ? 23456 : 20000), H5READER_ERROR_BOUNDS,
                          culprit, "23456");
        check_one_outcome(read_range(column, 0, 100, H5READER_INT32, out, bad ? 399 : 400),
                          H5READER_ERROR_BUFFER, culprit, "399");
        check_one_outcome(read_range(column, bad ? 91 : 0, 57, H5READER_INT32, out, sizeof out),
                          H5READER_ERROR_ARGUMENT, culprit, "91");
        check_one_outcome(
            read_range(column, 0, 10, bad ? H5READER_STRING : H5READER_INT32, out, 400),
            H5READER_ERROR_TYPE, culprit, "gzip");
        check_one_outcome(
            read_range(column, 0, 100, bad ? H5READER_INT8 : H5READER_INT32, out, 400),
            H5READER_ERROR_CONVERSION, culprit, "134");
    }
    check_usable_and_close(used);
}

static void the_lowest_failing_rank_is_reported(const char *backend) {
    opened used = open_column(backend, "contiguous");
    uint64_t end = test_rank() == 0 ? 1 : 30000 + (uint64_t)test_rank();
    check_one_outcome(sample_read(used.column, 0, end), H5READER_ERROR_BOUNDS, 1, "30001");
    check_usable_and_close(used);
}

static void strings_are_not_left_behind_by_another_ranks_failure(const char *backend) {
    opened used = open_column(backend, "gzip");
    h5reader_dataset *strings = test_dataset(used.file, "strings");
    h5reader_selection *some = h5reader_select_strided(0, 50, 1);
    char *texts[50] = {0};
    int32_t numbers[50];
    const h5reader_read reads[] = {
        {strings, some, H5READER_STRING, (void *)texts, sizeof texts, 0},
        {used.column, some, is_last_rank() ? H5READER_INT8 : H5READER_INT32, numbers, 200, 0}};
    assert_fails(h5reader_read_many(used.file, reads, 2), H5READER_ERROR_CONVERSION, NULL);
    assert_memory_equal(texts, (char *[50]){0}, sizeof texts);
    h5reader_selection_free(some);
    h5reader_close_dataset(strings);
    check_usable_and_close(used);
}

static void a_null_argument_on_one_rank_fails_on_all(const char *backend) {
    opened used = open_column(backend, "contiguous");
    bool bad = is_last_rank();
    int32_t out = 0;
    h5reader_selection *one = h5reader_select_strided(0, 1, 1);
    h5reader_read read = {bad ? NULL : used.column, one, H5READER_INT32, &out, sizeof out, 0};
    assert_int_not_equal(h5reader_read_many(used.file, &read, 1), H5READER_OK);
    read.dataset = used.column;
    check_one_outcome(h5reader_read_many(used.file, bad ? NULL : &read, 1), H5READER_ERROR_ARGUMENT,
                      test_rank_count() - 1, "NULL");
    assert_refused(h5reader_open_dataset(used.file, bad ? NULL : "gzip"), H5READER_ERROR_ARGUMENT,
                   "NULL");
    assert_int_not_equal(
        h5reader_read_selection(used.column, bad ? NULL : one, H5READER_INT32, &out, 4),
        H5READER_OK);
    h5reader_selection_free(one);
    check_usable_and_close(used);
}

static void check_mismatch(const void *made) {
    check_one_outcome(made ? H5READER_OK : h5reader_last_status(), H5READER_ERROR_MISMATCH,
                      ANY_RANK, NULL);
}

static void ranks_that_name_different_things_get_an_error(const char *backend) {
    bool odd = is_last_rank();
    h5reader *reader = test_reader("backend=%s", backend);
    check_mismatch(h5reader_open_file(reader, odd ? wide_path() : sample_path()));
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    h5reader_destroy(reader);
    check_mismatch(h5reader_open_dataset(file, odd ? "gzip" : "chunked"));
    check_mismatch(h5reader_list_group(file, odd ? "group" : "/"));
    check_mismatch(h5reader_open_attribute(file, "group", odd ? "count" : "title"));
    check_mismatch(odd ? (void *)h5reader_list_group(file, "gzip")
                       : (void *)h5reader_open_dataset(file, "gzip"));

    h5reader_dataset *datasets[2];
    assert_fails(h5reader_open_datasets(file, sample_columns, odd ? 1 : 2, datasets),
                 H5READER_ERROR_MISMATCH, NULL);
    h5reader_dataset *records = test_dataset(file, "records");
    check_mismatch(h5reader_open_field(records, odd ? "value" : "half"));
    h5reader_close_dataset(records);
    check_usable_and_close((opened){file, test_dataset(file, "gzip")});
}

static void ranks_that_read_different_things_get_an_error(const char *backend) {
    bool odd = is_last_rank();
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_file *files[] = {h5reader_open_file(reader, sample_path()),
                              h5reader_open_file(reader, wide_path())};
    h5reader_destroy(reader);
    h5reader_dataset *column = test_dataset(files[0], "contiguous");
    h5reader_dataset *others[] = {test_dataset(files[0], "gzip"), test_dataset(files[0], "strings"),
                                  test_dataset(files[1], "contiguous")};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        check_one_outcome(sample_read(odd ? others[i] : column, 0, 10), H5READER_ERROR_MISMATCH,
                          ANY_RANK, NULL);
        h5reader_close_dataset(others[i]);
    }
    int32_t out = 0;
    h5reader_selection *one = h5reader_select_strided(0, 1, 1);
    const h5reader_read read = {column, one, H5READER_INT32, &out, sizeof out, 0};
    assert_fails(h5reader_read_many(files[0], &read, odd ? 0 : 1), H5READER_ERROR_MISMATCH, NULL);
    h5reader_selection_free(one);
    h5reader_close_file(files[1]);
    check_usable_and_close((opened){files[0], column});
}

static void ranks_may_be_empty_or_overlap(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s,aggregators=2", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read(column, 0, 0));
        assert_ok(sample_read(column, 0, is_last_rank() ? 3000 : 0));
        assert_ok(sample_read(column, 0, test_rank() == 0 ? 0 : 3000));
        assert_ok(sample_read(column, 100 * (uint64_t)test_rank(), 1500));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

/* The groups make different calls, and only one of them fails. */
static void sub_communicators_work_apart(const char *backend) {
    int colour = test_rank() % 2;
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, colour, -test_rank(), &half);
    int rank = 0;
    MPI_Comm_rank(half, &rank);
    char options[64];
    snprintf(options, sizeof options, "backend=%s", backend);
    h5reader *reader = h5reader_create_mpi(half, options);
    MPI_Comm_free(&half);
    assert_int_equal(h5reader_rank(reader), rank);

    h5reader_file *file = h5reader_open_file(reader, colour ? wide_path() : sample_path());
    h5reader_dataset *column = test_dataset(file, colour ? "contiguous" : "gzip");
    if (colour == 0) {
        assert_fails(sample_read(column, 0, rank == 1 ? 30000 : 1), H5READER_ERROR_BOUNDS,
                     "rank 1");
    }
    check_usable_and_close((opened){file, column});
    h5reader_destroy(reader);
}

static void the_applications_messages_are_left_alone(const char *backend) {
    int received = -1;
    int arrived = 0;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    check_usable_and_close(open_column(backend, "contiguous"));
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    assert_false(arrived);
    MPI_Send(&arrived, 1, MPI_INT, test_rank(), 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void mpi_error_handlers_are_left_alone(const char *backend) {
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    h5reader *reader = test_reader("backend=%s", backend);
    assert_null(h5reader_open_file(reader, scratch_path("absent.h5")));
    h5reader_destroy(reader);
    check_usable_and_close(open_column(backend, "contiguous"));

    MPI_Errhandler handlers[3];
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handlers[0]);
    MPI_Comm_get_errhandler(MPI_COMM_SELF, &handlers[1]);
    MPI_File_get_errhandler(MPI_FILE_NULL, &handlers[2]);
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        assert_true(handlers[i] == MPI_ERRORS_ARE_FATAL);
        MPI_Errhandler_free(&handlers[i]);
    }
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
}

static void the_options_of_rank_0_hold_for_all(void **state) {
    (void)state;
    if (is_last_rank()) {
        setenv("H5READER_OPTIONS", "backend=serial,collective_transfer=false", 1);
    }
    h5reader_file *file =
        test_open(sample_path(), "backend=%s", test_rank() == 0 ? "collective" : "aggregating");
    unsetenv("H5READER_OPTIONS");
    assert_string_equal(h5reader_backend_name(file), "collective");
    check_usable_and_close((opened){file, test_dataset(file, "gzip")});

    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, test_rank() == 0 ? "colour=red" : NULL);
    assert_null(reader);
    check_one_outcome(h5reader_last_status(), H5READER_ERROR_OPTION, 0, "colour");
}

static void without_collective_transfer_reads_are_local(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s,collective_transfer=false", backend);
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    assert_ok(h5reader_open_datasets(file, sample_columns, SAMPLE_COLUMN_COUNT, columns));
    for (int turn = 0; turn < test_rank_count(); turn++) {
        for (size_t i = 0; turn == test_rank() && i < SAMPLE_COLUMN_COUNT; i++) {
            assert_fails(sample_read(columns[i], 0, 30000), H5READER_ERROR_BOUNDS, NULL);
            assert_ok(sample_read(columns[i], 5000 * (uint64_t)turn, 5000 * (uint64_t)turn + 600));
        }
        test_barrier();
    }
    h5reader_statistics seen = test_statistics(file);
    assert_int_equal(seen.collective_reads + seen.collective_calls + seen.messages_sent, 0);
    assert_int_equal(seen.independent_reads, SAMPLE_COLUMN_COUNT);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_close_dataset(columns[i]);
    }
    h5reader_close_file(file);
}

static void the_factory_passes_on_both_switches(void **state) {
    (void)state;
    for (int switches = 0; switches < 4; switches++) {
        bool metadata = switches / 2;
        bool transfer = switches % 2;
        h5reader *reader = make_collective_reader(MPI_COMM_WORLD, metadata, transfer);
        h5reader_file *file = h5reader_open_file(reader, sample_path());
        h5reader_dataset *column = test_dataset(file, "contiguous");
        assert_ok(sample_read(column, 0, 10));
        assert_int_equal(test_statistics(file).collective_reads, transfer);
        assert_int_equal(test_sum(test_statistics(file).metadata_requests > 0),
                         metadata ? 1 : test_rank_count());
        check_usable_and_close((opened){file, column});
        h5reader_destroy(reader);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_bad_read_on_one_rank_fails_on_all),
        on_every_backend(the_lowest_failing_rank_is_reported),
        on_every_backend(strings_are_not_left_behind_by_another_ranks_failure),
        on_every_backend(a_null_argument_on_one_rank_fails_on_all),
        on_every_backend(ranks_that_name_different_things_get_an_error),
        on_every_backend(ranks_that_read_different_things_get_an_error),
        on_every_backend(ranks_may_be_empty_or_overlap),
        on_every_backend(sub_communicators_work_apart),
        on_every_backend(the_applications_messages_are_left_alone),
        on_every_backend(mpi_error_handlers_are_left_alone),
        cmocka_unit_test(the_options_of_rank_0_hold_for_all),
        on_every_backend(without_collective_transfer_reads_are_local),
        cmocka_unit_test(the_factory_passes_on_both_switches),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
