/* Converting between number types, at the edges of what fits. */
#include "sample.h"

#include <math.h>
#include <stdio.h>

enum { CASE_SIZE = 1000, ODD_ELEMENT = 777 };

typedef struct {
    long double value;
    h5reader_type stored, wanted;
    bool fits;
} conversion;

static const conversion conversions[] = {
    {-1, H5READER_INT64, H5READER_UINT64, false},
    {-1, H5READER_INT8, H5READER_UINT32, false},
    {-128, H5READER_INT32, H5READER_INT8, true},
    {-129, H5READER_INT32, H5READER_INT8, false},
    {255, H5READER_UINT64, H5READER_UINT8, true},
    {256, H5READER_UINT64, H5READER_UINT8, false},
    {0x1p63L - 1, H5READER_UINT64, H5READER_INT64, true},
    {0x1p63L, H5READER_UINT64, H5READER_INT64, false},
    {0x1p31L, H5READER_UINT32, H5READER_INT32, false},
    {2.5L, H5READER_FLOAT32, H5READER_INT32, false},
    {-0.5L, H5READER_FLOAT64, H5READER_UINT8, false},
    {-0.0L, H5READER_FLOAT64, H5READER_UINT8, true},
    {NAN, H5READER_FLOAT64, H5READER_INT64, false},
    {INFINITY, H5READER_FLOAT32, H5READER_UINT64, false},
    {0x1p31L, H5READER_FLOAT32, H5READER_INT32, false},
    {-0x1p63L, H5READER_FLOAT64, H5READER_INT64, true},
    {0x1p63L, H5READER_FLOAT64, H5READER_INT64, false},
    {0x1p63L, H5READER_FLOAT64, H5READER_UINT64, true},
    {0x1p64L, H5READER_FLOAT64, H5READER_UINT64, false},
    {0x1p64L - 1, H5READER_UINT64, H5READER_FLOAT32, true},
    {0.1L, H5READER_FLOAT64, H5READER_FLOAT32, true},
    {NAN, H5READER_FLOAT64, H5READER_FLOAT32, true},
    {-INFINITY, H5READER_FLOAT64, H5READER_FLOAT32, true},
    {1e39L, H5READER_FLOAT64, H5READER_FLOAT32, false},
};

static hid_t hdf5_type(h5reader_type type) {
    const hid_t types[] = {H5T_NATIVE_INT8,   H5T_NATIVE_INT16,  H5T_NATIVE_INT32,
                           H5T_NATIVE_INT64,  H5T_NATIVE_UINT8,  H5T_NATIVE_UINT16,
                           H5T_NATIVE_UINT32, H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT,
                           H5T_NATIVE_DOUBLE};
    return types[type];
}

static const char *conversion_name(size_t index) {
    static char name[32];
    snprintf(name, sizeof name, "conversions/%zu", index);
    return name;
}

static void write_conversions(const char *path) {
    hid_t file = create_file(path);
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        long double values[CASE_SIZE] = {[ODD_ELEMENT] = conversions[i].value};
        hid_t type = hdf5_type(conversions[i].stored);
        assert_hdf5(H5Tconvert(H5T_NATIVE_LDOUBLE, type, CASE_SIZE, values, NULL, H5P_DEFAULT));
        write_vector(file, conversion_name(i), type, CASE_SIZE, values);
    }
    close_file(file);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("conversions.h5", write_conversions);
    return 0;
}

static void check_conversion(h5reader_dataset *dataset, const conversion *tried) {
    long double out[CASE_SIZE];
    h5reader_status status = read_range(dataset, 700, 800, tried->wanted, out, sizeof out);
    if (!tried->fits) {
        assert_fails(status, H5READER_ERROR_CONVERSION, "777");
        assert_message_has(h5reader_describe(dataset)->name);
        assert_ok(read_range(dataset, 0, ODD_ELEMENT, tried->wanted, out, sizeof out));
        return;
    }
    assert_ok(status);
    H5Tconvert(hdf5_type(tried->wanted), H5T_NATIVE_LDOUBLE, 100, out, NULL, H5P_DEFAULT);
    long double expected = tried->wanted == H5READER_FLOAT32 ? (float)tried->value : tried->value;
    assert_true(isnan(expected) ? isnan(out[77]) : out[77] == expected);
}

static void a_conversion_keeps_the_value_or_names_the_element(const char *backend) {
    h5reader_file *file = test_open(scratch_path("conversions.h5"), "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        test_context("backend %s, conversion %zu", backend, i);
        h5reader_dataset *dataset = test_dataset(file, conversion_name(i));
        check_conversion(dataset, &conversions[i]);
        h5reader_close_dataset(dataset);
    }
    h5reader_close_file(file);
}

static void a_value_in_a_gap_is_not_converted(const char *backend) {
    h5reader_file *file = test_open(scratch_path("conversions.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, conversion_name(0));
    h5reader_close_file(file);
    h5reader_selection *even = h5reader_select_strided(0, CASE_SIZE, 2);
    uint64_t out[CASE_SIZE / 2];
    assert_ok(h5reader_read_selection(dataset, even, H5READER_UINT64, out, sizeof out));
    h5reader_selection_free(even);
    h5reader_close_dataset(dataset);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_conversion_keeps_the_value_or_names_the_element),
        on_every_backend(a_value_in_a_gap_is_not_converted),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
