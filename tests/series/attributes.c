/* Small values read straight from a file: attributes and small datasets alike. */
#include "support.h"

static const char *const names[] = {"fixed", "matrix", "phase", "scalar", "variable", "vector"};
static const char *path;

static void write_both(hid_t file, const char *name, hid_t type, int axis_count,
                       const hsize_t *shape, const void *values) {
    write_dataset(file, name, type, axis_count, shape, H5P_DEFAULT, values);
    hid_t space = H5Screate_simple(axis_count, shape, NULL);
    hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_hdf5(H5Awrite(attribute, type, values));
    H5Aclose(attribute);
    H5Sclose(space);
}

static void write_values(const char *file_path) {
    hid_t file = create_file(file_path);
    hid_t fixed = string_type(4);
    hid_t variable = string_type(H5T_VARIABLE);
    hid_t phase = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(phase, "solid", &(int8_t){-1});
    H5Tenum_insert(phase, "liquid", &(int8_t){5});
    write_both(file, "scalar", H5T_NATIVE_FLOAT, 0, NULL, &(float){2.5F});
    write_both(file, "vector", H5T_NATIVE_INT16, 1, (hsize_t[]){3}, (int16_t[]){1, -2, 3});
    write_both(file, "matrix", H5T_NATIVE_UINT8, 2, (hsize_t[]){2, 2}, (uint8_t[]){1, 2, 3, 4});
    write_both(file, "fixed", fixed, 1, (hsize_t[]){2}, "r\0\0\0phi");
    write_both(file, "variable", variable, 1, (hsize_t[]){2}, (const char *[]){"", "\u00b5m"});
    write_both(file, "phase", phase, 1, (hsize_t[]){2}, (int8_t[]){5, -1});
    H5Tclose(phase);
    H5Tclose(variable);
    H5Tclose(fixed);
    close_file(file);
}

static h5reader_status read_value(h5reader_file *file, bool attribute, const char *name,
                                  h5reader_type type, void *out, size_t bytes) {
    return h5reader_read_attribute(file, attribute ? "/" : name, attribute ? name : NULL, type, out,
                                   bytes);
}

static void check_numbers(h5reader_file *file, bool attribute, const char *name,
                          const double *expected, size_t count) {
    double numbers[4];
    assert_ok(read_value(file, attribute, name, H5READER_FLOAT64, numbers, count * sizeof(double)));
    assert_memory_equal(numbers, expected, count * sizeof(double));
}

static void check_pair(h5reader_file *file, bool attribute, const char *name, const char *first,
                       const char *second) {
    char *strings[2] = {0};
    assert_ok(read_value(file, attribute, name, H5READER_STRING, (void *)strings, sizeof strings));
    assert_string_equal(strings[0], first);
    assert_string_equal(strings[1], second);
    h5reader_free_strings(strings, 2);
}

static void check_values(h5reader_file *file, bool attribute) {
    check_numbers(file, attribute, "scalar", (double[]){2.5}, 1);
    check_numbers(file, attribute, "vector", (double[]){1, -2, 3}, 3);
    check_numbers(file, attribute, "matrix", (double[]){1, 2, 3, 4}, 4);
    check_numbers(file, attribute, "phase", (double[]){5, -1}, 2);
    check_pair(file, attribute, "phase", "liquid", "solid");
    check_pair(file, attribute, "fixed", "r", "phi");
    check_pair(file, attribute, "variable", "", "\u00b5m");
}

static void attributes_and_datasets_read_alike(const char *backend) {
    h5reader_file *file = test_open(path, "backend=%s", backend);
    for (int attribute = 0; attribute < 2; attribute++) {
        check_values(file, attribute);
        uint16_t out[3];
        assert_fails(read_value(file, attribute, "vector", H5READER_UINT16, out, sizeof out),
                     H5READER_ERROR_CONVERSION, "-2");
        assert_fails(read_value(file, attribute, "absent", H5READER_UINT16, out, sizeof out),
                     H5READER_ERROR_NOT_FOUND, "absent");
        size_t room = is_last_rank() ? 2 : sizeof out;
        assert_fails(read_value(file, attribute, "vector", H5READER_INT16, out, room),
                     H5READER_ERROR_BUFFER, "vector");
    }
    h5reader_close_file(file);
}

static void attributes_are_listed_with_shape_and_type(void **state) {
    (void)state;
    static const char *const types[] = {"string[4]", "uint8", "enum", "float32", "string", "int16"};
    static const size_t axis_counts[] = {1, 2, 1, 0, 1, 1};
    static const uint64_t sizes[] = {2, 4, 2, 1, 2, 3};
    h5reader_file *file = test_open(path, "backend=auto");
    h5reader_listing *listing = h5reader_list_attributes(file, "/");
    assert_made(listing);
    assert_int_equal(listing->count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(listing->names[i], names[i]);
        h5reader_dataset *attribute = h5reader_open_attribute(file, "/", names[i]);
        assert_made(attribute);
        const h5reader_dataset_info *info = h5reader_describe(attribute);
        assert_string_equal(info->element->name, types[i]);
        assert_true(info->axis_count == axis_counts[i] && info->size == sizes[i]);
        assert_true(info->axis_count != 1 || info->shape[0] == sizes[i]);
        h5reader_close_dataset(attribute);
    }
    h5reader_listing_free(listing);
    h5reader_close_file(file);
}

static void one_rank_reads_and_all_receive(const char *backend) {
    h5reader_file *file = test_open(path, "backend=%s", backend);
    const h5reader_statistics before = test_statistics(file);
    check_values(file, true);
    check_values(file, false);
    const h5reader_statistics after = test_statistics(file);
    assert_int_equal(test_sum(after.requests + after.metadata_requests >
                              before.requests + before.metadata_requests),
                     1);
    h5reader_close_file(file);
}

static int set_up(void **state) {
    (void)state;
    path = scratch_file("values.h5", write_values);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(attributes_and_datasets_read_alike),
        cmocka_unit_test(attributes_are_listed_with_shape_and_type),
        on_every_backend(one_rank_reads_and_all_receive),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
