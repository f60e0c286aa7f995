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

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(each_rank_reads_datasets_of_its_own),
        cmocka_unit_test(a_view_outlives_its_file),
        cmocka_unit_test(a_view_of_no_group_fails_on_all_ranks),
        cmocka_unit_test(a_failure_on_a_view_stays_on_its_rank),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
