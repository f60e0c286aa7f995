/* Files that another process changes or locks, and elements that were never written. */
#include "marked.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_SIZE = 4000, ROOM = 2 * FIRST_SIZE, CHUNK = 500, UNTOUCHED = -1 };

static hid_t open_without_locking(const char *path, unsigned flags) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    assert_hdf5(H5Pset_file_locking(access, false, true));
    hid_t dataset = open_values(path, flags, access);
    H5Pclose(access);
    return dataset;
}

static void fill(hid_t dataset, hsize_t size, int first) {
    static int values[ROOM];
    for (int i = 0; i < ROOM; i++) {
        values[i] = first + i;
    }
    assert_hdf5(H5Dset_extent(dataset, &size));
    assert_hdf5(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    H5Dclose(dataset);
}

/* Closes `creation`. The file stays open until the dataset is closed. */
static hid_t create_values(const char *path, hid_t creation) {
    hid_t file = create_file(path);
    bool is_chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    hid_t space = H5Screate_simple(1, (hsize_t[]){FIRST_SIZE},
                                   (hsize_t[]){is_chunked ? H5S_UNLIMITED : FIRST_SIZE});
    hid_t dataset =
        H5Dcreate2(file, "values", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_hdf5(dataset);
    H5Sclose(space);
    H5Pclose(creation);
    H5Fclose(file);
    return dataset;
}

static void fill_in_another_process(const char *path, hsize_t size, int first) {
    pid_t child = fork();
    if (child == 0) {
        H5close(); /* or HDF5 would take the file for the one that is open for reading */
        fill(open_without_locking(path, H5F_ACC_RDWR), size, first);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

/* Gives the first value. */
static int assert_as_h5dread(h5reader *reader, hid_t dataset) {
    static int got[ROOM];
    static int expected[ROOM];
    memset(got, UNTOUCHED, sizeof got);
    memset(expected, UNTOUCHED, sizeof expected);
    assert_ok(h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, got));
    assert_hdf5(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, expected));
    assert_memory_equal(got, expected, sizeof got);
    return got[0];
}

static void a_refreshed_dataset_gives_its_new_shape_and_values(void **state) {
    (void)state;
    const hsize_t sizes[] = {FIRST_SIZE / 4, FIRST_SIZE, ROOM};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        test_context("case %zu", i);
        const char *path = scratch_path("refreshed%zu.h5", i);
        h5reader *reader = h5reader_create("serve_small_reads");
        fill(create_values(path, chunked_layout(1, (hsize_t[]){CHUNK}, i % 2 * WITH_GZIP)),
             FIRST_SIZE, 0);
        hid_t dataset = open_without_locking(path, H5F_ACC_RDONLY);
        for (int again = 0; again < 3; again++) { /* until its chunks are cached */
            assert_int_equal(assert_as_h5dread(reader, dataset), 0);
            assert_null(h5reader_hdf5_reason(reader));
        }
        usleep(20000); /* a file's time changes only with the kernel's clock tick */
        fill_in_another_process(path, sizes[i / 2], 7);
        assert_hdf5(H5Drefresh(dataset));
        /* Without SWMR, HDF5 refuses a chunk past the size that the file first had. */
        static int probe[ROOM];
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
        if (H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, probe) < 0) {
            assert_true(i % 2 == 1 || sizes[i / 2] > FIRST_SIZE);
            assert_fails(
                h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, probe),
                H5READER_ERROR_IO, "H5Dread failed");
        } else {
            assert_int_equal(assert_as_h5dread(reader, dataset), 7);
        }
        assert_contains(h5reader_hdf5_reason(reader), "changed");
        h5reader_dataset *opened = h5reader_open_hdf5_dataset(reader, dataset);
        assert_made(opened);
        assert_int_equal(h5reader_describe(opened)->size, sizes[i / 2]);
        assert_string_equal(h5reader_describe(opened)->name, "/values");
        h5reader_close_dataset(opened);
        H5Dclose(dataset);
        h5reader_destroy(reader);
    }
}

static void a_truncated_file_is_an_error_and_not_zeros(void **state) {
    (void)state;
    for (int has_read = 0; has_read < 2; has_read++) {
        const char *path = scratch_path("cut%d.h5", has_read);
        h5reader *reader = h5reader_create("serve_small_reads");
        fill(create_values(path, chunked_layout(1, (hsize_t[]){CHUNK}, 0)), FIRST_SIZE, 1);
        hid_t dataset = open_values(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        assert_true(!has_read || assert_as_h5dread(reader, dataset) == 1);
        assert_int_equal(truncate(path, 8000), 0);
        static int values[FIRST_SIZE];
        for (int again = 0; again < 2; again++) {
            assert_fails(
                h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, values),
                H5READER_ERROR_IO, "truncated");
        }
        H5Dclose(dataset);
        h5reader_destroy(reader);
    }
}

static void a_file_that_a_writer_has_locked_goes_to_hdf5(void **state) {
    (void)state;
    const char *path = marked_file(scratch_path("locked.h5"), 4);
    int writer = open(path, O_RDONLY);
    assert_int_equal(flock(writer, LOCK_EX), 0);
    h5reader *reader = h5reader_create(NULL);
    hid_t dataset = open_without_locking(path, H5F_ACC_RDONLY);
    assert_int_equal(read_mark(reader, dataset), 4);
    assert_contains(h5reader_hdf5_reason(reader), "cannot open");
    H5Dclose(dataset);
    h5reader_destroy(reader);
    close(writer);
}

static void unwritten_elements_without_a_fill_value_leave_the_buffer_alone(void **state) {
    (void)state;
    enum { NEVER_FILLED, NO_FILL_VALUE, FILLED, KIND_COUNT };
    const hsize_t written[] = {FIRST_SIZE, CHUNK, 0};
    h5reader *reader = h5reader_create("serve_small_reads");
    for (size_t i = 0; i < 3 * KIND_COUNT * COUNT_OF(written); i++) {
        size_t layout = i % 3;
        size_t kind = i / 3 % KIND_COUNT;
        hsize_t count = written[i / 3 / KIND_COUNT];
        if (kind == NO_FILL_VALUE && count == 0) {
            continue; /* H5Dread fails */
        }
        test_context("layout %zu, kind %zu, %d written", layout, kind, (int)count);
        hid_t creation = layout == 0
                             ? H5Pcreate(H5P_DATASET_CREATE)
                             : chunked_layout(1, (hsize_t[]){CHUNK}, layout == 2 ? WITH_GZIP : 0);
        H5Pset_fill_value(creation, H5T_NATIVE_INT, kind == NO_FILL_VALUE ? NULL : &(int){9});
        H5Pset_fill_time(creation,
                         kind == NEVER_FILLED ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_IFSET);
        const char *path = scratch_path("unwritten.h5");
        hid_t dataset = create_values(path, creation);
        static const int zeros[FIRST_SIZE];
        hid_t space = H5Dget_space(dataset);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0}, NULL, &count, NULL);
        assert_true(count == 0 ||
                    H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, zeros) >= 0);
        H5Sclose(space);
        H5Dclose(dataset);
        dataset = open_values(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        assert_as_h5dread(reader, dataset);
        assert_true(count < FIRST_SIZE || h5reader_hdf5_reason(reader) == NULL);
        H5Dclose(dataset);
    }
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refreshed_dataset_gives_its_new_shape_and_values),
        cmocka_unit_test(a_truncated_file_is_an_error_and_not_zeros),
        cmocka_unit_test(a_file_that_a_writer_has_locked_goes_to_hdf5),
        cmocka_unit_test(unwritten_elements_without_a_fill_value_leave_the_buffer_alone),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
