/* On a view, each rank does what it likes. */
#include "sample.h"

#include <h5reader/layer.h>

static const char *const groups[] = {NULL, "/", "group"};

static void each_rank_reads_datasets_of_its_own(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t g = 0; g < COUNT_OF(groups); g++) {
        h5reader_file *view = h5reader_open_view(file, groups[g]);
        assert_made(view);
        assert_int_equal(h5reader_rank_count(h5reader_file_reader(view)), 1);
        for (size_t i = (size_t)test_rank(); i < SAMPLE_COLUMN_COUNT; i++) {
            h5reader_dataset *column = test_dataset(view, sample_columns[i]);
            assert_ok(sample_read(column, 100 * i, 2000));
            h5reader_close_dataset(column);
        }
        h5reader_close_file(view);
    }
    h5reader_close_file(file);
}

static void a_view_outlives_its_file(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    h5reader_file *view = h5reader_open_view(file, NULL);
    h5reader_close_file(file);
    if (is_last_rank()) {
        h5reader_file *again = h5reader_open_view(view, "group");
        int32_t count = 0;
        assert_ok(
            h5reader_read_attribute(again, "group", "count", H5READER_INT32, &count, sizeof count));
        assert_int_equal(count, SAMPLE_SIZE);
        h5reader_close_file(again);
    }
    h5reader_close_file(view);
}

static void a_view_of_no_group_fails_on_all_ranks(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    assert_refused(h5reader_open_view(file, "absent"), H5READER_ERROR_NOT_FOUND, "no such group");
    assert_refused(h5reader_open_view(file, "gzip"), H5READER_ERROR_TYPE, "not a group");
    if (test_rank_count() > 1) {
        assert_refused(h5reader_open_view(file, is_last_rank() ? "group" : "/"),
                       H5READER_ERROR_MISMATCH, "different");
    }
    h5reader_close_file(file);
}

static void a_failure_on_a_view_stays_on_its_rank(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=collective");
    h5reader_file *view = h5reader_open_view(file, "/");
    if (is_last_rank()) {
        assert_refused(h5reader_open_dataset(view, "absent"), H5READER_ERROR_NOT_FOUND,
                       "no such dataset");
        h5reader_dataset *own = test_dataset(view, "gzip");
        assert_fails(sample_read(own, 0, SAMPLE_SIZE + 1), H5READER_ERROR_BOUNDS, "gzip");
        h5reader_close_dataset(own);
    }
    h5reader_dataset *column = test_dataset(file, "contiguous");
    assert_ok(sample_read(column, 0, 100));
    h5reader_close_dataset(column);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void a_dataset_of_another_files_view_fails_the_batch_on_all_ranks(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_file *other = h5reader_open_file(h5reader_file_reader(file), sample_path());
    h5reader_file *view = h5reader_open_view(other, NULL);
    h5reader_selection *all = h5reader_select_all();
    static int32_t out[SAMPLE_SIZE];
    h5reader_read read = {
        test_dataset(view, "contiguous"), all, H5READER_INT32, out, sizeof out, 0};
    assert_fails(h5reader_read_many(file, &read, is_last_rank()), H5READER_ERROR_ARGUMENT,
                 "not opened from the batch's file");
    assert_ok(h5reader_read_many(other, &read, is_last_rank()));
    assert_int_equal(out[9], is_last_rank() ? sample_value(9) : 0);
    h5reader_close_dataset(read.dataset);
    h5reader_selection_free(all);
    h5reader_close_file(view);
    h5reader_close_file(other);
    h5reader_close_file(file);
}

static void write_damaged(const char *path) {
    hid_t file = create_file(path);
    write_vector(file, "bad", H5T_NATIVE_INT32, 1, &(int32_t){1});
    write_vector(file, "good", H5T_NATIVE_INT32, 1, &(int32_t){sample_value(0)});
    hobj_ref_t header = 0;
    assert_hdf5(H5Rcreate(&header, file, "bad", H5R_OBJECT, -1));
    close_file(file);
    write_bytes(path, header, "\xff", 1);
}

static void a_damaged_object_troubles_only_the_rank_that_asks_for_it(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_file("damaged.h5", write_damaged), "backend=auto");
    h5reader_file *view = h5reader_open_view(file, "/");
    if (is_last_rank()) {
        assert_refused(h5reader_open_dataset(view, "bad"), H5READER_ERROR_FORMAT, "damaged");
    }
    h5reader_dataset *good = test_dataset(view, "good");
    assert_ok(sample_read(good, 0, 1));
    h5reader_close_dataset(good);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(each_rank_reads_datasets_of_its_own),
        cmocka_unit_test(a_view_outlives_its_file),
        cmocka_unit_test(a_view_of_no_group_fails_on_all_ranks),
        cmocka_unit_test(a_failure_on_a_view_stays_on_its_rank),
        on_every_backend(a_dataset_of_another_files_view_fails_the_batch_on_all_ranks),
        cmocka_unit_test(a_damaged_object_troubles_only_the_rank_that_asks_for_it),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
