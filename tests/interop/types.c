/* h5reader_read_hdf5 against H5Dread, on pairs of a stored type and a memory type. */
#include "support.h"

#include <float.h>
#include <h5reader/interop.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 12, WIDEST = 128 };

static h5reader *reader;

/* Stores these bytes in gzip chunks, and reads them back in both ways. Gives why the read went to
 * H5Dread, or NULL. */
static const char *compare(hid_t stored, const void *values, hid_t wanted, hid_t space) {
    const char *path = scratch_path("types.h5");
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){5}, WITH_GZIP);
    write_dataset(file, "values", stored, 1, (hsize_t[]){COUNT}, creation, values);
    H5Pclose(creation);
    close_file(file);
    unsigned char got[COUNT * WIDEST];
    unsigned char expected[sizeof got];
    for (size_t i = 0; i < sizeof got; i++) {
        got[i] = expected[i] = (unsigned char)(i % 251);
    }
    hsize_t count = space == H5S_ALL ? COUNT : (hsize_t)H5Sget_select_npoints(space);
    hid_t memory = H5Screate_simple(1, &count, NULL);
    file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "values", H5P_DEFAULT);
    assert_hdf5(H5Dread(dataset, wanted, memory, space, H5P_DEFAULT, expected));
    assert_ok(h5reader_read_hdf5(reader, dataset, wanted, memory, space, got));
    assert_that(memcmp(got, expected, sizeof got) == 0, "the values differ");
    H5Sclose(memory);
    H5Dclose(dataset);
    H5Fclose(file);
    return h5reader_hdf5_reason(reader);
}

static void numbers_convert_bit_for_bit_as_in_hdf5(void **state) {
    (void)state;
    const hid_t types[] = {H5T_STD_I8LE,   H5T_STD_U16BE, H5T_STD_I32LE,  H5T_STD_I32BE,
                           H5T_STD_U64LE,  H5T_STD_I64BE, H5T_IEEE_F32LE, H5T_IEEE_F32BE,
                           H5T_IEEE_F64LE, H5T_IEEE_F64BE};
    const double sets[][COUNT] = {{0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 127},
                                  {-1, 0.1, 16777217, 16777219, 9007199254740993.0, 1e-46,
                                   3.4028235e38, -1e300, NAN, -0.0, INFINITY, FLT_MAX}};
    size_t served = 0;
    for (size_t i = 0; i < COUNT_OF(sets) * COUNT_OF(types) * COUNT_OF(types); i++) {
        size_t from = i / 2 / COUNT_OF(types);
        size_t to = i / 2 % COUNT_OF(types);
        test_context("type %zu as %zu, set %zu", from, to, i % 2);
        double values[COUNT];
        memcpy(values, sets[i % 2], sizeof values);
        assert_hdf5(H5Tconvert(H5T_NATIVE_DOUBLE, types[from], COUNT, values, NULL, H5P_DEFAULT));
        const char *reason = compare(types[from], values, types[to], H5S_ALL);
        assert_that(from != to || reason == NULL, "a copy went to H5Dread: %s", reason);
        served += reason == NULL;
    }
    assert_between(served, 60, 150);
}

typedef struct {
    const char *name;
    size_t offset;
    hid_t type;
} field;

static hid_t compound(size_t bytes, const field *fields) {
    hid_t type = H5Tcreate(H5T_COMPOUND, bytes);
    for (; fields->name != NULL; fields++) {
        assert_hdf5(H5Tinsert(type, fields->name, fields->offset, fields->type));
    }
    return type;
}

static void compounds_are_matched_by_name_and_their_holes_left_alone(void **state) {
    (void)state;
    hid_t text = string_type(3);
    hid_t place = compound(8, (field[]){{"x", 0, H5T_IEEE_F32LE}, {"y", 4, H5T_IEEE_F32LE}, {0}});
    hid_t wide =
        compound(24, (field[]){{"y", 0, H5T_NATIVE_DOUBLE}, {"x", 16, H5T_NATIVE_FLOAT}, {0}});
    hid_t stored = compound(21, (field[]){{"id", 0, H5T_STD_I64BE},
                                          {"kind", 8, H5T_STD_I16LE},
                                          {"place", 10, place},
                                          {"tag", 18, text},
                                          {0}});
    unsigned char values[COUNT * 21];
    for (size_t i = 0; i < sizeof values; i++) {
        values[i] = (unsigned char)(1 + i % 61);
    }
    const hid_t wanted[] = {
        H5Tcopy(stored),
        compound(32, (field[]){{"id", 0, H5T_NATIVE_INT64},
                               {"kind", 8, H5T_NATIVE_INT16},
                               {"place", 12, place},
                               {"tag", 20, text},
                               {0}}),
        compound(40, (field[]){{"place", 0, wide}, {"kind", 32, H5T_NATIVE_DOUBLE}, {0}}),
        compound(12, (field[]){{"own", 0, H5T_NATIVE_INT}, {"kind", 8, H5T_NATIVE_INT}, {0}}),
        compound(3, (field[]){{"tag", 0, text}, {0}})};
    hid_t repeats = H5Screate_simple(1, (hsize_t[]){COUNT}, NULL);
    H5Sselect_elements(repeats, H5S_SELECT_SET, 4, (hsize_t[]){7, 2, 7, 0});
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        test_context("case %zu", i);
        const char *reason = compare(stored, values, wanted[i], H5S_ALL);
        assert_that(reason == NULL, "it went to H5Dread: %s", reason);
        compare(stored, values, wanted[i], repeats);
        H5Tclose(wanted[i]);
    }
    hid_t narrow = compound(1, (field[]){{"kind", 0, H5T_NATIVE_INT8}, {0}});
    assert_contains(compare(stored, values, narrow, H5S_ALL), "clip");
    hid_t longer = string_type(9);
    assert_null(compare(text, values, text, H5S_ALL));
    assert_contains(compare(text, values, longer, H5S_ALL), "convert");
    const hid_t opened[] = {text, place, wide, stored, repeats, narrow, longer};
    for (size_t i = 0; i < COUNT_OF(opened); i++) {
        H5Idec_ref(opened[i]);
    }
}

static void write_others(const char *path) {
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){2}, WITH_GZIP);
    hid_t variable = string_type(H5T_VARIABLE);
    write_dataset(file, "words", variable, 1, (hsize_t[]){3}, creation,
                  (const char *[]){"a", "b", "c"});
    write_dataset(file, "scalar", H5T_NATIVE_INT, 0, NULL, H5P_DEFAULT, &(int){7});
    H5Pclose(creation);
    H5Tclose(variable);
    close_file(file);
}

static void strings_of_variable_length_and_scalars_go_to_hdf5(void **state) {
    (void)state;
    h5reader *own = h5reader_create(NULL);
    hid_t file = H5Fopen(scratch_file("others.h5", write_others), H5F_ACC_RDONLY, H5P_DEFAULT);
    char *words[3] = {0};
    hid_t dataset = H5Dopen2(file, "words", H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    assert_ok(h5reader_read_hdf5(own, dataset, type, H5S_ALL, H5S_ALL, (void *)words));
    assert_string_equal(words[2], "c");
    assert_contains(h5reader_hdf5_reason(own), "variable length");
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        H5free_memory(words[i]);
    }
    H5Tclose(type);
    H5Dclose(dataset);
    double number = 0;
    dataset = H5Dopen2(file, "scalar", H5P_DEFAULT);
    assert_ok(h5reader_read_hdf5(own, dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, &number));
    assert_true(number == 7);
    h5reader_statistics statistics;
    assert_ok(h5reader_hdf5_statistics(own, &statistics, sizeof statistics));
    assert_int_equal(statistics.hdf5_reads, 2);
    H5Dclose(dataset);
    H5Fclose(file);
    h5reader_destroy(own);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_convert_bit_for_bit_as_in_hdf5),
        cmocka_unit_test(compounds_are_matched_by_name_and_their_holes_left_alone),
        cmocka_unit_test(strings_of_variable_length_and_scalars_go_to_hdf5),
    };
    reader = h5reader_create(NULL);
    int status = RUN_TESTS(argc, argv, tests, NULL);
    h5reader_destroy(reader);
    return status;
}
