/* The example backend, which stands for any that a user registers. */
#include "preload.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { PLANES = 4, ROWS = 5, COLUMNS = 6, SIZE = PLANES * ROWS * COLUMNS, LIMIT = 1 << 16 };

static void write_cubes(hid_t file) {
    int32_t values[SIZE];
    for (int i = 0; i < SIZE; i++) {
        values[i] = i;
    }
    const hsize_t shape[] = {PLANES, ROWS, COLUMNS};
    hid_t chunked = chunked_layout(3, (const hsize_t[]){2, 2, 2}, WITH_GZIP);
    write_dataset(file, "contiguous", H5T_NATIVE_INT32, 3, shape, H5P_DEFAULT, values);
    write_dataset(file, "chunked", H5T_NATIVE_INT32, 3, shape, chunked, values);
    assert_hdf5(H5Pclose(chunked));
}

static void write_small(const char *path) {
    hid_t file = create_file(path);
    write_cubes(file);
    close_file(file);
}

static void write_large(const char *path) {
    hid_t file = create_file(path);
    write_cubes(file);
    void *padding = test_allocate(LIMIT, 1);
    write_vector(file, "padding", H5T_NATIVE_UINT8, LIMIT, padding);
    free(padding);
    close_file(file);
}

/* Unsorted and repeated on the outer axes; with several ranks, empty on the last of them. */
static void assert_reads_right(h5reader_file *file, const char *name) {
    const uint64_t planes[] = {3, 0, 3};
    const uint64_t rows[] = {4, 1, 2};
    size_t plane_count = test_rank() > 0 && is_last_rank() ? 0 : 3;
    h5reader_selection *axes[] = {h5reader_select_indices(planes, plane_count),
                                  h5reader_select_indices(rows, 3),
                                  h5reader_select_strided(1, COLUMNS, 2)};
    h5reader_selection *selection = h5reader_select_product(axes, 3);
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    uint64_t values[3 * 3 * 3];
    assert_ok(h5reader_read_selection(dataset, selection, H5READER_UINT64, values, sizeof values));
    for (size_t i = 0; i < plane_count * 9; i++) {
        assert_int_equal(values[i],
                         (planes[i / 9] * ROWS + rows[i / 3 % 3]) * COLUMNS + 1 + i % 3 * 2);
    }
    h5reader_close_dataset(dataset);
    h5reader_selection_free(selection);
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        h5reader_selection_free(axes[i]);
    }
}

static void contiguous_data_costs_one_request_for_the_file(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_path("small.h5"), "backend=preload");
    assert_string_equal(h5reader_backend_name(file), "preload");
    assert_reads_right(file, "contiguous");
    assert_reads_right(file, "contiguous");
    assert_int_equal(test_statistics(file).requests, 1);
    h5reader_close_file(file);
}

static void chunks_and_large_files_are_delegated(void **state) {
    (void)state;
    h5reader_file *small = test_open(scratch_path("small.h5"), "backend=preload");
    h5reader_file *large = test_open(scratch_path("large.h5"), "backend=preload");
    assert_int_equal(test_statistics(large).requests, 0);
    assert_reads_right(small, "chunked");
    assert_reads_right(large, "contiguous");
    h5reader_close_file(large);
    h5reader_close_file(small);
}

static bool wins_the_bid(const char *name, const char *file_system) {
    h5reader_file *file = test_open(scratch_path("%s", name), "file_system=%s", file_system);
    bool wins = strcmp(h5reader_backend_name(file), "preload") == 0;
    h5reader_close_file(file);
    return wins;
}

static void it_bids_for_small_files_on_shared_storage(void **state) {
    (void)state;
    assert_int_equal(wins_the_bid("small.h5", "nfs"), test_rank_count() == 1);
    assert_false(wins_the_bid("small.h5", "local"));
    assert_false(wins_the_bid("large.h5", "nfs"));
}

static int set_up(void **state) {
    (void)state;
    scratch_file("small.h5", write_small);
    scratch_file("large.h5", write_large);
    return (int)preload_register(LIMIT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contiguous_data_costs_one_request_for_the_file),
        cmocka_unit_test(chunks_and_large_files_are_delegated),
        cmocka_unit_test(it_bids_for_small_files_on_shared_storage),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
