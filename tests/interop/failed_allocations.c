/* h5reader_read_hdf5 under a failed allocation, at each place and on each rank in turn. */
#include "injection.h"
#include "support.h"

#include <h5reader/interop.h>

static void write_image(const char *path) {
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(2, (hsize_t[]){2, 2}, WITH_GZIP);
    write_dataset(file, "image", H5T_NATIVE_INT, 2, (hsize_t[]){3, 3}, creation,
                  (int[]){1, 2, 3, 4, 5, 6, 7, 8, 9});
    H5Pclose(creation);
    close_file(file);
}

/* Returns whether the allocation was reached. */
static bool read_with_fault(hid_t dataset, hid_t space, int victim, uint64_t number) {
    test_context("allocation %d on rank %d", (int)number, victim);
    h5reader *reader = test_reader("backend=collective");
    signed char out[9] = {0};
    inject(test_rank() == victim ? FAULT_NO_MEMORY : FAULT_NONE, number, false);
    h5reader_status status =
        h5reader_read_hdf5(reader, dataset, H5T_NATIVE_SCHAR, space, space, out);
    bool reached = test_max(injection_end()) != 0;
    assert_that(status == H5READER_OK || (reached && status == H5READER_ERROR_MEMORY),
                "status %d: %s", (int)status, h5reader_error_message());
    assert_int_equal(test_max(status), status);
    if (status != H5READER_OK) {
        assert_ok(h5reader_read_hdf5(reader, dataset, H5T_NATIVE_SCHAR, space, space, out));
    }
    assert_memory_equal(out, ((signed char[]){1, 2, 0, 4, 5, 6, 0, 8, 9}), sizeof out);
    h5reader_destroy(reader);
    return reached;
}

static void all_ranks_get_one_status_and_the_next_read_is_right(void **state) {
    (void)state;
    hid_t file = H5Fopen(scratch_file("image.h5", write_image), H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "image", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, 0}, NULL, (hsize_t[]){2, 2}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_OR, (hsize_t[]){1, 1}, NULL, (hsize_t[]){2, 2}, NULL);
    read_with_fault(dataset, space, -1, 1);
    const size_t live = live_allocations();
    for (int victim = 0; victim < test_rank_count(); victim++) {
        uint64_t number = 1;
        while (read_with_fault(dataset, space, victim, number)) {
            assert_int_equal(live_allocations(), live);
            number++;
        }
        assert_true(number > 10);
    }
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_ranks_get_one_status_and_the_next_read_is_right)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
