/* h5reader_H5Dread, on files that the program opens through MPI-IO where there is a parallel HDF5.
 */
#include "interop/tally.h"
#include "marked.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 40000, STEP = 3 };

static const char *path;
static hid_t collective = H5P_DEFAULT;

static void write_columns(const char *file_path, int first) {
    static int values[SIZE];
    for (int i = 0; i < SIZE; i++) {
        values[i] = first + i;
    }
    hid_t file = create_file(file_path);
    hid_t creation = chunked_layout(1, (hsize_t[]){1000}, WITH_GZIP);
    write_vector(file, "plain", H5T_NATIVE_INT, SIZE, values);
    write_vector(file, "twin", H5T_NATIVE_INT, SIZE, values);
    write_dataset(file, "gzip", H5T_NATIVE_INT, 1, (hsize_t[]){SIZE}, creation, values);
    write_dataset(file, "matrix", H5T_NATIVE_INT, 2, (hsize_t[]){SIZE / 200, 200}, H5P_DEFAULT,
                  values);
    write_marked(file, "small", 5);
    H5Pclose(creation);
    close_file(file);
}

static void write_from_zero(const char *file_path) {
    write_columns(file_path, 0);
}

/* With collective metadata, under which HDF5 hangs if one rank alone looks at an object. */
#if defined(H5_HAVE_PARALLEL)
static hid_t open_on(MPI_Comm comm, const char *file_path, unsigned flags) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (test_mpi_running()) {
        assert_hdf5(H5Pset_fapl_mpio(access, comm, MPI_INFO_NULL));
        assert_hdf5(H5Pset_all_coll_metadata_ops(access, true));
    }
    hid_t file = H5Fopen(file_path, flags, access);
    assert_hdf5(file);
    H5Pclose(access);
    return file;
}
#else
#define open_on(comm, file_path, flags) H5Fopen(file_path, flags, H5P_DEFAULT)
#endif

static bool reads_together(void) {
    return collective != H5P_DEFAULT && test_rank_count() > 1;
}

/* Every third element, from this rank's number on. Asserts that element i is first + scale * i. */
static outcome read_comb(hid_t dataset, hid_t transfer, int first, int scale) {
    static double values[SIZE];
    hsize_t start = (hsize_t)test_rank() % STEP;
    hsize_t count = SIZE / STEP - 1;
    hid_t space = H5Screate_simple(1, (hsize_t[]){SIZE}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, (hsize_t[]){STEP}, &count, NULL);
    memset(values, 0, sizeof values);
    tally *t = tally_of_process();
    memset(t, 0, sizeof *t);
    assert_hdf5(h5reader_H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, space, transfer, values));
    H5Sclose(space);
    for (hsize_t i = 0; i < STEP * count; i++) {
        assert_true(values[i] == (i % STEP == start ? first + scale * (double)i : 0));
    }
    outcome found = SERVED;
    while (found < OUTCOME_COUNT && t->reads[found] != 1) {
        found++;
    }
    return found;
}

static outcome read_named(hid_t file, const char *name, hid_t transfer) {
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    outcome result = read_comb(dataset, transfer, 0, 1);
    H5Dclose(dataset);
    return result;
}

static void a_read_is_collective_exactly_if_its_transfer_list_asks(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    for (int i = 0; i < 2; i++) {
        hid_t dataset = H5Dopen2(file, i == 0 ? "plain" : "gzip", H5P_DEFAULT);
        if (is_last_rank()) {
            assert_int_equal(read_comb(dataset, H5P_DEFAULT, 0, 1), SERVED);
            assert_int_equal(tally_of_process()->collective_reads, 0);
        }
        assert_int_equal(read_comb(dataset, collective, 0, 1), SERVED);
        assert_int_equal(tally_of_process()->collective_reads, reads_together());
        H5Dclose(dataset);
    }
    H5Fclose(file);
}

static void one_ranks_obstacle_sends_all_ranks_to_hdf5(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    hid_t dataset = H5Dopen2(file, "plain", H5P_DEFAULT);
    hid_t twin = H5Dopen2(file, "twin", H5P_DEFAULT);
    hid_t doubling = collective != H5P_DEFAULT ? H5Pcopy(collective) : H5Pcreate(H5P_DATASET_XFER);
    assert_hdf5(H5Pset_data_transform(doubling, "2*x"));
    outcome others = reads_together() ? PASSED_OTHER_RANK : SERVED;
    assert_int_equal(
        read_comb(dataset, is_last_rank() ? doubling : collective, 0, 1 + is_last_rank()),
        is_last_rank() ? PASSED_TRANSFER_LIST : others);
    H5Pclose(doubling);
    /* HDF5 lets ranks name different datasets in one collective read. */
    assert_int_equal(read_comb(is_last_rank() ? twin : dataset, collective, 0, 1), others);
    assert_int_equal(read_comb(dataset, collective, 0, 1), SERVED);
    H5Dclose(twin);
    H5Dclose(dataset);
    H5Fclose(file);
}

static H5T_conv_ret_t replace_misfit(H5T_conv_except_t kind, hid_t from, hid_t to, void *source,
                                     void *target, void *context) {
    (void)kind, (void)from, (void)to, (void)source, (void)context;
    *(signed char *)target = -5;
    return H5T_CONV_HANDLED;
}

static void writers_callbacks_and_small_datasets_are_left_to_hdf5(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    hid_t dataset = H5Dopen2(file, "gzip", H5P_DEFAULT);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_type_conv_cb(transfer, replace_misfit, NULL);
    static signed char narrow[SIZE];
    assert_hdf5(h5reader_H5Dread(dataset, H5T_NATIVE_SCHAR, H5S_ALL, H5S_ALL, transfer, narrow));
    assert_true(narrow[100] == 100 && narrow[200] == -5);
    H5Pclose(transfer);
    H5Dclose(dataset);
    int marks[MARKED_SIZE] = {0};
    memset(tally_of_process(), 0, sizeof(tally));
    dataset = H5Dopen2(file, "small", H5P_DEFAULT);
    assert_hdf5(h5reader_H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, marks));
    assert_hdf5(h5reader_H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, collective, marks));
    assert_int_equal(marks[0], 5);
    assert_int_equal(tally_of_process()->reads[PASSED_SMALL_DATASET], 2);
    H5Dclose(dataset);
    H5Fclose(file);
    if (reads_together() || test_rank_count() == 1) {
        file = open_on(MPI_COMM_WORLD, scratch_file("writable.h5", write_from_zero), H5F_ACC_RDWR);
        assert_int_equal(read_named(file, "plain", collective), PASSED_WRITABLE);
        H5Fclose(file);
    }
}

static void write_damaged(const char *file_path) {
    write_columns(file_path, 0);
    hid_t file = H5Fopen(file_path, H5F_ACC_RDWR, H5P_DEFAULT);
    write_raw_chunk(file, "gzip", 2000, 0, "no gzip", 7);
    close_file(file);
}

static void a_failure_is_negative_and_on_the_error_stack(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, scratch_file("damaged.h5", write_damaged), H5F_ACC_RDONLY);
    hid_t dataset = H5Dopen2(file, "gzip", H5P_DEFAULT);
    hid_t outside = H5Dget_space(dataset);
    H5Sselect_hyperslab(outside, H5S_SELECT_SET, (hsize_t[]){1}, NULL, (hsize_t[]){SIZE}, NULL);
    static int values[SIZE];
    const hid_t cases[][2] = {
        {dataset, H5S_ALL}, {dataset, outside}, {file, H5S_ALL}, {dataset, file}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_context("case %zu", i);
        int result = 0;
        ssize_t errors = 0;
        H5E_BEGIN_TRY {
            result = h5reader_H5Dread(cases[i][0], H5T_NATIVE_INT, H5S_ALL, cases[i][1],
                                      H5P_DEFAULT, values);
            errors = H5Eget_num(H5E_DEFAULT);
        }
        H5E_END_TRY;
        assert_true(result < 0 && errors > 0);
    }
    H5Sclose(outside);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void it_lets_go_of_a_file_that_the_program_has_closed(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    assert_int_equal(read_named(file, "gzip", collective), SERVED);
    assert_int_equal(read_named(file, "gzip", H5P_DEFAULT), SERVED);
    H5Fclose(file);
    assert_true(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE) > 0);
    int marks[MARKED_SIZE];
    hid_t small = open_values(marked_file(scratch_path("next.h5"), 1), H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_hdf5(h5reader_H5Dread(small, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, marks));
    H5Dclose(small);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET), 0);
}

static void files_of_one_name_in_two_folders_are_told_apart(void **state) {
    (void)state;
    hid_t files[2];
    for (int i = 0; i < 2; i++) {
        const char *folder = scratch_path("folder%d", i);
        if (test_rank() == 0) {
            assert_int_equal(mkdir(folder, 0700), 0);
            write_columns(scratch_path("folder%d/data.h5", i), 0);
            write_bytes(scratch_path("folder%d/data.h5", i),
                        dataset_offset(scratch_path("folder%d/data.h5", i), "plain"),
                        (int[STEP]){i, 1 + i, 2 + i}, sizeof(int[STEP]));
        }
        test_barrier();
        assert_int_equal(chdir(folder), 0);
        files[i] = open_on(MPI_COMM_WORLD, "data.h5", H5F_ACC_RDONLY);
    }
    assert_int_equal(read_named(files[0], "plain", collective), PASSED_NAME_LOST);
    H5Fclose(files[1]);
    assert_int_equal(read_named(files[0], "plain", H5P_DEFAULT), PASSED_NAME_LOST);
    H5Fclose(files[0]);
    assert_int_equal(chdir("/"), 0);
}

#if defined(H5_HAVE_PARALLEL)
static void each_file_is_read_by_the_ranks_that_opened_it(void **state) {
    (void)state;
    if (!reads_together()) {
        skip();
    }
    for (int left_out = 0; left_out < test_rank_count(); left_out++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, test_rank() == left_out, -test_rank(), &comm);
        hid_t file = open_on(comm, path, H5F_ACC_RDONLY);
        MPI_Comm_free(&comm);
        for (int i = 0; i < 1 + (test_rank() == left_out); i++) {
            assert_int_equal(read_named(file, "gzip", collective), SERVED);
        }
        H5D_mpio_actual_io_mode_t mode = H5D_MPIO_NO_COLLECTIVE;
        H5Pget_mpio_actual_io_mode(collective, &mode);
        assert_int_equal(mode, H5D_MPIO_CHUNK_COLLECTIVE);
        H5Fclose(file);
    }
}

static void a_box_of_many_rows_is_served_where_mpi_io_would_read_each(void **state) {
    (void)state;
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    hid_t dataset = H5Dopen2(file, "matrix", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, 5}, NULL, (hsize_t[]){100, 50}, NULL);
    static int values[SIZE];
    memset(tally_of_process(), 0, sizeof(tally));
    assert_hdf5(h5reader_H5Dread(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
    assert_true(values[4] == 0 && values[5] == 5 && values[19854] == 19854 && values[19855] == 0);
    assert_int_equal(tally_of_process()->reads[test_mpi_running() ? SERVED : PASSED_PLAIN_COPY], 1);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void a_readers_own_call_stays_collective_on_mpi_io(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective");
    hid_t file = open_on(MPI_COMM_WORLD, path, H5F_ACC_RDONLY);
    hid_t dataset = H5Dopen2(file, "small", H5P_DEFAULT);
    assert_int_equal(read_mark(reader, dataset), 5);
    h5reader_statistics statistics;
    assert_ok(h5reader_hdf5_statistics(reader, &statistics, sizeof statistics));
    assert_int_equal(statistics.collective_reads, test_mpi_running());
    assert_int_equal(statistics.hdf5_reads, 0);
    H5Dclose(dataset);
    H5Fclose(file);
    h5reader_destroy(reader);
}
#endif

static int set_up(void **state) {
    (void)state;
    /* With no such file, each process keeps a tally of its own. */
    setenv(TALLY_VARIABLE, scratch_path("no_tally"), true);
    path = scratch_file("columns.h5", write_from_zero);
#if defined(H5_HAVE_PARALLEL)
    if (test_mpi_running()) {
        collective = H5Pcreate(H5P_DATASET_XFER);
        H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);
    }
#endif
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_is_collective_exactly_if_its_transfer_list_asks),
        cmocka_unit_test(one_ranks_obstacle_sends_all_ranks_to_hdf5),
        cmocka_unit_test(writers_callbacks_and_small_datasets_are_left_to_hdf5),
        cmocka_unit_test(a_failure_is_negative_and_on_the_error_stack),
        cmocka_unit_test(it_lets_go_of_a_file_that_the_program_has_closed),
        cmocka_unit_test(files_of_one_name_in_two_folders_are_told_apart),
#if defined(H5_HAVE_PARALLEL)
        cmocka_unit_test(each_file_is_read_by_the_ranks_that_opened_it),
        cmocka_unit_test(a_box_of_many_rows_is_served_where_mpi_io_would_read_each),
        cmocka_unit_test(a_readers_own_call_stays_collective_on_mpi_io),
#endif
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
