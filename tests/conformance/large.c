/* Indices past 2^32 and reads past 2 GiB, from sparse files that hold a few marked bytes. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>

#define GIB (UINT64_C(1) << 30U)
#define BYTES (5 * GIB)
#define VAST (UINT64_C(1) << 40U)

enum { FILL = 9, CHUNK = 1 << 16, SIDE = 1 << 20 };

static const uint64_t marks[] = {0,           1000,           GIB,         2 * GIB - 1,
                                 2 * GIB,     2 * GIB + 1000, 4 * GIB - 1, 4 * GIB,
                                 4 * GIB + 1, BYTES - 1};

/* Marks are written one by one, since unions of HDF5 selections cannot be trusted. */
static void write_marked(hid_t file, const char *name, int axis_count, const hsize_t *shape,
                         hid_t creation) {
    write_dataset(file, name, H5T_NATIVE_UINT8, axis_count, shape, creation, NULL);
    H5Pclose(creation);
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    hid_t one = H5Screate(H5S_SCALAR);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        hsize_t cell[] = {axis_count == 1 ? marks[i] : marks[i] / SIDE, marks[i] % SIDE};
        assert_hdf5(H5Sselect_elements(space, H5S_SELECT_SET, 1, cell));
        assert_hdf5(
            H5Dwrite(dataset, H5T_NATIVE_UINT8, one, space, H5P_DEFAULT, &(uint8_t){100 + i}));
    }
    H5Sclose(one);
    H5Sclose(space);
    H5Dclose(dataset);
}

static hid_t filled_chunks(int axis_count, const hsize_t *chunk) {
    hid_t creation = chunked_layout(axis_count, chunk, WITH_GZIP);
    assert_hdf5(H5Pset_fill_value(creation, H5T_NATIVE_UINT8, &(uint8_t){FILL}));
    return creation;
}

static void write_sparse(const char *path) {
    hid_t file = create_file(path);
    write_marked(file, "contiguous", 1, (hsize_t[]){BYTES}, H5Pcreate(H5P_DATASET_CREATE));
    write_marked(file, "matrix", 2, (hsize_t[]){BYTES / SIDE, SIDE}, H5Pcreate(H5P_DATASET_CREATE));
    write_marked(file, "chunked", 1, (hsize_t[]){VAST}, filled_chunks(1, (hsize_t[]){CHUNK}));
    write_marked(file, "tiled", 2, (hsize_t[]){SIDE, SIDE}, filled_chunks(2, (hsize_t[]){64, 64}));
    close_file(file);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("sparse.h5", write_sparse);
    return 0;
}

static uint8_t expected_byte(uint64_t index, uint8_t background) {
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (marks[i] == index) {
            return (uint8_t)(100 + i);
        }
    }
    return background;
}

static void check_column(h5reader_file *file, const char *name, uint64_t size, uint8_t background) {
    h5reader_dataset *column = test_dataset(file, name);
    assert_int_equal(h5reader_describe(column)->size, size);
    const uint64_t indices[] = {size - 1, 4 * GIB, 5, 4 * GIB + 2, 2 * GIB, 0, 4 * GIB - 1};
    h5reader_selection *picked = h5reader_select_indices(indices, COUNT_OF(indices));
    uint64_t step = size / 1280;
    h5reader_selection *strided = h5reader_select_strided(0, size, step);
    uint32_t out[1281];
    assert_ok(h5reader_read_selection(column, picked, H5READER_UINT32, out, sizeof out));
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        assert_int_equal(out[i], expected_byte(indices[i], background));
    }
    assert_ok(h5reader_read_selection(column, strided, H5READER_UINT32, out, sizeof out));
    for (size_t i = 0; i < 1280; i++) {
        assert_int_equal(out[i], expected_byte(i * step, background));
    }
    h5reader_selection_free(strided);
    h5reader_selection_free(picked);
    h5reader_close_dataset(column);
}

static void check_matrix(h5reader_file *file, const char *name, uint8_t background) {
    const uint64_t rows[] = {4096, 4095, 5119};
    const uint64_t columns[] = {SIDE - 1, 0, 1};
    h5reader_selection *axes[] = {h5reader_select_indices(rows, 3),
                                  h5reader_select_indices(columns, 3)};
    h5reader_selection *cells = h5reader_select_product(axes, 2);
    h5reader_dataset *matrix = test_dataset(file, name);
    uint8_t out[9];
    assert_ok(h5reader_read_selection(matrix, cells, H5READER_UINT8, out, sizeof out));
    for (size_t i = 0; i < 9; i++) {
        assert_int_equal(out[i], expected_byte(rows[i / 3] * SIDE + columns[i % 3], background));
    }
    h5reader_close_dataset(matrix);
    h5reader_selection_free(cells);
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
}

static void sparse_indices_pass_32_bits(const char *backend) {
    h5reader_file *file = test_open(scratch_path("sparse.h5"), "backend=%s,max_gap=4KiB", backend);
    check_column(file, "contiguous", BYTES, 0);
    check_column(file, "chunked", VAST, FILL);
    check_matrix(file, "matrix", 0);
    check_matrix(file, "tiled", FILL);
    h5reader_close_file(file);
}

/* Expanding any of these element by element would take terabytes. */
static void sparse_selections_are_not_expanded(const char *backend) {
    h5reader_file *file = test_open(scratch_path("sparse.h5"), "backend=%s", backend);
    h5reader_dataset *tiled = test_dataset(file, "tiled");
    h5reader_dataset *chunked = test_dataset(file, "chunked");
    h5reader_selection *odd = h5reader_select_strided(1, SIDE, 2);
    h5reader_selection *lattice = h5reader_select_product((h5reader_selection *[]){odd, odd}, 2);
    h5reader_selection *thirds = h5reader_select_strided(0, VAST, 3);
    uint64_t size = 0;
    assert_ok(h5reader_read_size(tiled, lattice, &size));
    assert_int_equal(size, VAST / 4);
    assert_fails(h5reader_read_selection(chunked, thirds, H5READER_UINT8, &size, sizeof size),
                 H5READER_ERROR_BUFFER, "366503875926");
    h5reader_selection_free(thirds);
    h5reader_selection_free(lattice);
    h5reader_selection_free(odd);
    h5reader_close_dataset(chunked);
    h5reader_close_dataset(tiled);
    h5reader_close_file(file);
}

/* Wipes the marks, after which every byte must equal its neighbour. */
static void check_bytes(uint8_t *out, uint64_t begin, uint64_t size, uint8_t background) {
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (marks[i] >= begin && marks[i] - begin < size) {
            assert_int_equal(out[marks[i] - begin], 100 + i);
            out[marks[i] - begin] = background;
        }
    }
    assert_true(out[0] == background && memcmp(out, out + 1, size - 1) == 0);
}

/* The last rank wants it all. The others want a little of it, so that it is shared. */
static void check_huge_read(const char *backend, const char *options, const char *name,
                            uint8_t background) {
    uint64_t size = is_last_rank() ? 2 * GIB + 5000 : 2000;
    uint8_t *out = memset(test_allocate(size, 1), 0xA5, size);
    h5reader_file *file = test_open(scratch_path("sparse.h5"), "backend=%s,%s", backend, options);
    h5reader_dataset *column = test_dataset(file, name);
    assert_ok(read_range(column, 500, 500 + size, H5READER_UINT8, out, size));
    check_bytes(out, 500, size, background);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    free(out);
}

static void one_huge_read_works(const char *backend) {
    if (strcmp(backend, "auto") != 0) {
        check_huge_read(backend, "", "contiguous", 0);
    }
}

static void huge_requests_and_messages_are_split(void **state) {
    (void)state;
    const char *options = "buffer_size=16GiB,max_request=4GiB,owner_read_size=8GiB,aggregators=1";
    check_huge_read("serial", options, "contiguous", 0);
    check_huge_read("collective", options, "contiguous", 0);
    check_huge_read("collective", "", "chunked", FILL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(sparse_indices_pass_32_bits),
        on_every_backend(sparse_selections_are_not_expanded),
        on_every_backend(one_huge_read_works),
        cmocka_unit_test(huge_requests_and_messages_are_split),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
