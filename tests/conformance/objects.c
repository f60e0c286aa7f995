/* Attributes, listings and descriptions of the sample file. */
#include "sample.h"

#include <string.h>

static void attributes_read_like_datasets(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    double count = 0;
    char *title = NULL;
    int8_t small = 0;
    assert_ok(h5reader_read_attribute(file, "group", "count", H5READER_FLOAT64, &count, 8));
    assert_true(count == SAMPLE_SIZE);
    assert_ok(h5reader_read_attribute(file, "/group", "title", H5READER_STRING, (void *)&title, 8));
    assert_string_equal(title, "sample");
    h5reader_free_strings(&title, 1);
    assert_fails(h5reader_read_attribute(file, "group", "count", H5READER_INT8, &small, 1),
                 H5READER_ERROR_CONVERSION, "20000");
    assert_fails(h5reader_read_attribute(file, "group", "count", H5READER_INT32, &small, 1),
                 H5READER_ERROR_BUFFER, "count");
    h5reader_close_file(file);
}

static void objects_are_found_and_listed(const char *backend) {
    static const char *const paths[] = {"absent/deeper", "group", "/gzip"};
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        h5reader_object_kind kind = H5READER_OBJECT_OTHER;
        assert_ok(h5reader_find_object(file, paths[i], &kind));
        assert_int_equal(kind, i);
    }
    h5reader_listing *listing = h5reader_list_group(file, "/");
    assert_made(listing);
    assert_int_equal(listing->count, SAMPLE_COLUMN_COUNT + 3);
    assert_string_equal(listing->names[0], "chunked");
    assert_string_equal(listing->names[3], "group");
    assert_int_equal(listing->kinds[0], H5READER_OBJECT_DATASET);
    assert_int_equal(listing->kinds[3], H5READER_OBJECT_GROUP);
    h5reader_listing_free(listing);

    listing = h5reader_list_attributes(file, "group");
    assert_made(listing);
    assert_int_equal(listing->count, 2);
    assert_string_equal(listing->names[1], "title");
    h5reader_listing_free(listing);
    h5reader_close_file(file);
}

static void a_description_says_how_a_dataset_is_stored(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *datasets[SAMPLE_COLUMN_COUNT];
    assert_ok(h5reader_open_datasets(file, sample_columns, SAMPLE_COLUMN_COUNT, datasets));
    const h5reader_dataset_info *gzip = h5reader_describe(datasets[2]);
    assert_string_equal(gzip->layout, "chunked");
    assert_string_equal(gzip->element->name, "int32");
    assert_contains(gzip->filters, "shuffle,gzip");
    assert_int_equal(gzip->chunk_shape[0], SAMPLE_CHUNK);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        assert_int_equal(h5reader_describe(datasets[i])->slow_path_reason != NULL,
                         strcmp(sample_columns[i], "scale_offset") == 0);
        h5reader_close_dataset(datasets[i]);
    }
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(attributes_read_like_datasets),
        on_every_backend(objects_are_found_and_listed),
        cmocka_unit_test(a_description_says_how_a_dataset_is_stored),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
