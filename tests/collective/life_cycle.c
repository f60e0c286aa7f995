/* Handles that outlive MPI. HDF5 closes all its ids in MPI_Finalize and then reuses them, so
 * closing a stale one would close the application's file. The tests run in order, and the second
 * ends MPI. */
#include "job.h"

enum { OWN_FILES = 12, STARTED_SIZE = 1000 };

static struct {
    h5reader *reader;
    h5reader_file *file;
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    h5reader_pending *pending;
    int32_t started[STARTED_SIZE];
} held[TEST_BACKEND_COUNT + 1];

/* Ranks cannot wait for each other once MPI has ended, and the first removes the scratch folder.
 * So only it opens files from then on. */
static bool is_first_rank;

static void handles_are_opened_while_mpi_runs(void **state) {
    (void)state;
    is_first_rank = test_rank() == 0;
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        held[i].reader = i < TEST_BACKEND_COUNT ? test_reader("backend=%s", test_backends[i])
                                                : make_default_reader();
        held[i].file = h5reader_open_file(held[i].reader, sample_path());
        assert_ok(h5reader_open_datasets(held[i].file, sample_columns, SAMPLE_COLUMN_COUNT,
                                         held[i].columns));
        for (size_t k = 0; k < SAMPLE_COLUMN_COUNT; k++) {
            assert_ok(sample_read(held[i].columns[k], 0, 10));
        }
    }
    h5reader_selection *first = h5reader_select_strided(0, STARTED_SIZE, 1);
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        h5reader_read read = {.dataset = held[i].columns[0],
                              .selection = first,
                              .type = H5READER_INT32,
                              .out = held[i].started,
                              .out_bytes = sizeof held[i].started};
        held[i].pending = h5reader_start_reads(held[i].file, &read, 1);
    }
    h5reader_selection_free(first);
}

static void wait_for_started_reads(void) {
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        h5reader_is_done(held[i].pending);
        if (h5reader_wait(held[i].pending) != H5READER_OK) {
            assert_message_has("MPI_Finalize");
            continue;
        }
        for (uint64_t k = 0; k < STARTED_SIZE; k++) {
            assert_int_equal(held[i].started[k], sample_value(k));
        }
    }
}

/* A read may work or fail, but sample_read asserts that it gives no wrong value. */
static void use_held_handles(void) {
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        for (size_t k = 0; k < SAMPLE_COLUMN_COUNT; k++) {
            if (sample_read(held[i].columns[k], 900, 1100) != H5READER_OK) {
                assert_message_has("MPI_Finalize");
            }
        }
        h5reader_close_dataset(h5reader_open_dataset(held[i].file, "matrix"));
    }
}

static void close_held_handles(void) {
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        for (size_t k = 0; k < SAMPLE_COLUMN_COUNT; k++) {
            h5reader_close_dataset(held[i].columns[k]);
        }
        h5reader_close_file(held[i].file);
        h5reader_destroy(held[i].reader);
    }
}

static void closing_after_mpi_finalize_is_harmless(void **state) {
    (void)state;
    MPI_Finalize();
    wait_for_started_reads();
    if (!is_first_rank) {
        close_held_handles();
        return;
    }
    hid_t files[OWN_FILES];
    hid_t datasets[OWN_FILES * SAMPLE_COLUMN_COUNT];
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        if (i < OWN_FILES) {
            files[i] = H5Fopen(sample_path(), H5F_ACC_RDONLY, H5P_DEFAULT);
        }
        datasets[i] = H5Dopen2(files[0], "matrix", H5P_DEFAULT);
    }
    capture_begin();
    use_held_handles();
    close_held_handles();
    capture_end_silent();
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        assert_hdf5(H5Dclose(datasets[i]));
    }
    for (size_t i = 0; i < OWN_FILES; i++) {
        close_file(files[i]);
    }
}

static void a_new_reader_works_after_mpi_finalize(void **state) {
    (void)state;
    if (!is_first_rank) {
        return;
    }
    h5reader *reader = make_collective_reader(MPI_COMM_WORLD, true, true);
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    assert_made(file);
    assert_string_equal(h5reader_backend_name(file), "serial");
    assert_contains(h5reader_fallback_reason(file), "MPI");
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read(column, 0, 700));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_are_opened_while_mpi_runs),
        cmocka_unit_test(closing_after_mpi_finalize_is_harmless),
        cmocka_unit_test(a_new_reader_works_after_mpi_finalize),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
