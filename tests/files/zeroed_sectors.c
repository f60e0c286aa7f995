/* Each sector of small files is zeroed in turn. Wherever HDF5 then refuses a read, h5reader refuses
 * it too or gives the values that were written; elsewhere it may also give what HDF5 gives. */
#include "sample.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECTOR = 512, MOST_VALUES = 12000 };

typedef struct {
    const char *name;
    hsize_t shape[2], chunk[2], limit[2]; /* one axis if shape[1] is 0; contiguous if chunk[0] is */
    unsigned filters;
    bool is_new_format, allocates_early;
} layout;

#define ANY H5S_UNLIMITED
#define CHECKED (WITH_GZIP | WITH_CHECKSUM)

static const layout layouts[] = {
    {"B-tree", {12000}, {100}, {12000}, CHECKED, false, false},
    {"B-tree, unfiltered", {20, 40}, {3, 4}, {20, 40}, 0, false, false},
    {"contiguous", {300}, {0}, {300}, 0, false, false},
    {"contiguous, new format", {300}, {0}, {300}, 0, true, false},
    {"single chunk", {600}, {600}, {600}, CHECKED, true, false},
    {"implicit", {400}, {10}, {400}, 0, true, true},
    {"fixed array", {20, 40}, {3, 4}, {20, 40}, CHECKED, true, false},
    {"extensible array", {800}, {10}, {ANY}, CHECKED, true, false},
    {"B-tree 2", {20, 40}, {3, 4}, {ANY, ANY}, CHECKED, true, false},
};

static int32_t *written;

static void write_layout(const char *path, const layout *l) {
    int axes = l->shape[1] > 0 ? 2 : 1;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, l->is_new_format ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t creation = l->chunk[0] > 0 ? chunked_layout(axes, l->chunk, l->filters)
                                     : H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, l->allocates_early ? H5D_ALLOC_TIME_EARLY : H5D_ALLOC_TIME_DEFAULT);
    hid_t space = H5Screate_simple(axes, l->shape, l->limit);
    hid_t dataset =
        H5Dcreate2(file, "x", H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_hdf5(H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, written));
    H5Dclose(dataset);
    H5Sclose(space);
    H5Pclose(creation);
    H5Pclose(access);
    close_file(file);
}

/* The whole, and the first and the last row. */
enum { PART_COUNT = 3 };

static h5reader_range rows_of(const layout *l, size_t part) {
    return (h5reader_range){part == 2 ? l->shape[0] - 1 : 0, part == 1 ? 1 : l->shape[0]};
}

/* HDF5 2 crashes on some of these files, so it is asked only where it has to vouch for a value. */
static void expect_same_from_hdf5(const char *path, const layout *l, h5reader_range rows,
                                  const int32_t *values, size_t bytes) {
    static int32_t by_hdf5[MOST_VALUES];
    const hsize_t count[] = {rows.end - rows.begin, l->shape[1]};
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    hid_t memory = H5Screate_simple(l->shape[1] > 0 ? 2 : 1, count, NULL);
    bool was_read = H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rows.begin, 0}, NULL,
                                        count, NULL) >= 0 &&
                    H5Dread(dataset, H5T_NATIVE_INT32, memory, space, H5P_DEFAULT, by_hdf5) >= 0;
    H5Sclose(memory);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(file);
    assert_that(was_read, "the values are wrong, and HDF5 refuses them");
    assert_memory_equal(values, by_hdf5, bytes);
}

/* Returns how many parts were refused. */
static size_t compare_parts(h5reader *reader, const char *path, const layout *l) {
    static int32_t values[MOST_VALUES];
    uint64_t width = l->shape[1] > 0 ? l->shape[1] : 1;
    h5reader_file *file = h5reader_open_file(reader, path);
    h5reader_dataset *dataset = h5reader_open_dataset(file, "x");
    size_t refused = 0;
    for (size_t part = PART_COUNT; part-- > 0;) {
        h5reader_range rows = rows_of(l, part);
        size_t bytes = (rows.end - rows.begin) * width * sizeof *values;
        if (read_range(dataset, rows.begin, rows.end, H5READER_INT32, values, bytes) !=
            H5READER_OK) {
            refused++;
        } else if (memcmp(values, written + rows.begin * width, bytes) != 0) {
            expect_same_from_hdf5(path, l, rows, values, bytes);
        }
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return refused;
}

/* The others are swept by the run without MPI. */
static bool is_collective(const char *backend) {
    return strcmp(backend, "collective") == 0 || strcmp(backend, "phdf5") == 0;
}

static void sweep(const layout *l, h5reader *const *readers) {
    static const char zeros[SECTOR];
    const char *path = scratch_path("%s.h5", l->name);
    if (test_rank() == 0) {
        write_layout(path, l);
    }
    test_barrier();
    int descriptor = open(path, O_RDONLY);
    char sector[SECTOR];
    size_t refused = 0;
    ssize_t bytes = 0;
    for (off_t at = 0; (bytes = pread(descriptor, sector, SECTOR, at)) > 0; at += SECTOR) {
        if (test_rank() == 0) {
            write_bytes(path, (uint64_t)at, zeros, (size_t)bytes);
        }
        test_barrier();
        for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
            if (test_rank_count() > 1 && !is_collective(test_backends[i])) {
                continue;
            }
            test_context("%s, zeroed at %ld, backend %s", l->name, (long)at, test_backends[i]);
            refused += compare_parts(readers[i], path, l);
        }
        test_barrier();
        if (test_rank() == 0) {
            write_bytes(path, (uint64_t)at, sector, (size_t)bytes);
        }
    }
    close(descriptor);
    test_barrier();
    assert_true(refused > 0);
    assert_int_equal(compare_parts(readers[0], path, l), 0);
}

static void no_zeroed_sector_gives_a_value_that_hdf5_refuses(void **state) {
    (void)state;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    written = sample_values(MOST_VALUES);
    h5reader *readers[TEST_BACKEND_COUNT];
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        readers[i] = test_reader("backend=%s", test_backends[i]);
    }
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        sweep(&layouts[i], readers);
    }
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        h5reader_destroy(readers[i]);
    }
    free(written);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_zeroed_sector_gives_a_value_that_hdf5_refuses)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
