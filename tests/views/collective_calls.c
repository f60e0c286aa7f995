/* How many collective calls each public call makes. All ranks are on one node. */
#include "counting.h"
#include "sample.h"

#include <h5reader/layer.h>

#define assert_calls(expected, ...) assert_collective_calls(reader, expected, __VA_ARGS__)

/* A reader's first file also makes it find its node, which is left out here. */
static h5reader_file *open_counted(const char *backend) {
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_file *file = NULL;
    h5reader_close_file(h5reader_open_file(reader, sample_path()));
    assert_calls(2, assert_made(file = h5reader_open_file(reader, sample_path())));
    h5reader_destroy(reader);
    return file;
}

static void count_inquiries(const char *backend) {
    h5reader_file *file = open_counted(backend);
    h5reader *reader = h5reader_file_reader(file);
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    assert_calls(1, assert_ok(h5reader_find_object(file, "group", &kind)));
    assert_calls(2, h5reader_listing_free(h5reader_list_group(file, "/")));
    assert_calls(2, h5reader_listing_free(h5reader_list_tree(file, "/")));
    assert_calls(2, h5reader_listing_free(h5reader_list_attributes(file, "group")));

    double count = 0;
    char *title = NULL;
    assert_calls(1, assert_ok(h5reader_read_attribute(file, "group", "count", H5READER_FLOAT64,
                                                      &count, sizeof count)));
    assert_true(count == SAMPLE_SIZE);
    assert_calls(2, assert_ok(h5reader_read_attribute(file, "group", "title", H5READER_STRING,
                                                      (void *)&title, sizeof title)));
    h5reader_free_strings(&title, 1);
    assert_calls(2, h5reader_close_dataset(h5reader_open_attribute(file, "group", "count")));
    assert_calls(0, h5reader_close_file(h5reader_retain_file(file)));
    h5reader_close_file(file);
}

static void count_datasets(const char *backend, uint64_t calls_a_read) {
    h5reader_file *file = open_counted(backend);
    h5reader *reader = h5reader_file_reader(file);
    h5reader_dataset *datasets[3];
    assert_calls(1, h5reader_close_dataset(test_dataset(file, "chunked")));
    assert_calls(2, h5reader_close_dataset(test_dataset(file, "gzip")));
    assert_calls(2, h5reader_close_dataset(test_dataset(file, "virtual")));
    const char *const names[] = {"contiguous", "strings", "records"};
    assert_calls(2, assert_ok(h5reader_open_datasets(file, names, 3, datasets)));
    assert_calls(1, h5reader_close_dataset(h5reader_open_field(datasets[2], "value")));
    assert_ok(sample_read(datasets[0], 0, 10));
    assert_calls(calls_a_read, assert_ok(sample_read(datasets[0], 0, 10)));
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        h5reader_close_dataset(datasets[i]);
    }
    h5reader_close_file(file);
}

static void calls_on_a_file(void **state) {
    (void)state;
    count_inquiries("auto");
    count_inquiries("collective");
    count_datasets("auto", 1);
    count_datasets("collective", 3);
}

static void calls_on_a_view(void **state) {
    (void)state;
    h5reader_file *file = open_counted("collective");
    h5reader *reader = h5reader_file_reader(file);
    h5reader_file *view = NULL;
    assert_calls(1, h5reader_close_file(h5reader_open_view(file, NULL)));
    assert_calls(1, assert_made(view = h5reader_open_view(file, "/")));
    h5reader_dataset *column = NULL;
    assert_calls(0, assert_ok(sample_read(column = test_dataset(view, "virtual"), 0, 10)));
    h5reader_close_dataset(column);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

/* One call is enough only while no rank can fail where rank 0 did not. */
static void an_attribute_has_one_outcome_though_the_ranks_ask_differently(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    int64_t count = 0;
    h5reader_type narrow = is_last_rank() ? H5READER_INT8 : H5READER_INT64;
    assert_fails(h5reader_read_attribute(file, "group", "count", narrow, &count, sizeof count),
                 H5READER_ERROR_CONVERSION, "group@count");
    assert_fails(h5reader_read_attribute(file, "group", "count", H5READER_INT64, &count,
                                         sizeof count - is_last_rank()),
                 H5READER_ERROR_BUFFER, NULL);
    assert_int_not_equal(h5reader_read_attribute(file, "group", "count", H5READER_INT64,
                                                 is_last_rank() ? NULL : &count, sizeof count),
                         H5READER_OK);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_on_a_file),
        cmocka_unit_test(calls_on_a_view),
        cmocka_unit_test(an_attribute_has_one_outcome_though_the_ranks_ask_differently),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
