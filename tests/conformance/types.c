/* Each kind of stored type, against values written out here. */
#include "sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_fixed_strings(hid_t file, const char *name, H5T_str_t padding,
                                const char *texts) {
    hid_t type = string_type(4);
    H5Tset_strpad(type, padding);
    H5Tset_cset(type, padding == H5T_STR_NULLPAD ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    write_vector(file, name, type, 3, texts);
    H5Tclose(type);
}

static void write_enums(hid_t file) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT16);
    H5Tenum_insert(type, "soma", &(int16_t){5});
    H5Tenum_insert(type, "axon", &(int16_t){-2});
    write_vector(file, "enum", type, 3, (int16_t[]){-2, 5, 99});
    H5Tclose(type);
}

/* As an attribute, and as a compact dataset: HDF5 converts both. */
static void write_for_hdf5(hid_t file, const char *name, hid_t type, size_t count,
                           const void *values) {
    hid_t compact = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(compact, H5D_COMPACT);
    write_dataset(file, name, type, 1, (hsize_t[]){count}, compact, values);
    write_attribute(file, name, "copy", type, count, values);
    H5Pclose(compact);
    H5Tclose(type);
}

static void write_foreign_numbers(hid_t file) {
    hid_t flags = H5Tenum_create(H5T_STD_I16BE);
    H5Tenum_insert(flags, "first", (uint8_t[]){0, 1});
    H5Tenum_insert(flags, "second", (uint8_t[]){0, 2});
    write_for_hdf5(file, "flags", flags, 3, (uint8_t[]){0, 2, 0, 3, 1, 0});

    hid_t wide = H5Tcopy(H5T_STD_U64LE);
    H5Tset_size(wide, 16);
    H5Tset_precision(wide, 128);
    hid_t record = H5Tcreate(H5T_COMPOUND, 16);
    H5Tinsert(record, "wide", 0, wide);
    write_for_hdf5(file, "wide", wide, 1, (uint8_t[16]){[8] = 1});
    write_for_hdf5(file, "wide_record", record, 1, (uint8_t[16]){[8] = 1});
}

/* A little-endian float of `bytes`, with IEEE's bias for that many exponent bits. */
static hid_t float_type(size_t bytes, size_t exponent_bits) {
    size_t fraction_bits = 8 * bytes - 1 - exponent_bits;
    hid_t type = H5Tcopy(H5T_IEEE_F64LE);
    H5Tset_fields(type, 8 * bytes - 1, fraction_bits, exponent_bits, 0, fraction_bits);
    H5Tset_precision(type, 8 * bytes);
    H5Tset_size(type, bytes);
    H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1);
    return type;
}

static void write_halves(hid_t file) {
    hid_t type = float_type(2, 5);
    write_vector(file, "float16", type, 5, (uint16_t[]){0x3C00, 0xC100, 0x7BFF, 0x0001, 0xFC00});
    H5Tclose(type);
}

/* Each holds a tiny value, a huge one and -1.5, or else needs more digits than a float has. */
static const struct {
    const char *name;
    size_t bytes, exponent_bits;
    h5reader_type type;
    uint64_t bits[3];
    double values[3];
} odd_floats[] = {
    {"bfloat16", 2, 8, H5READER_FLOAT32, {0x2E80, 0x7180, 0xBFC0}, {0x1p-34, 0x1p100, -1.5}},
    {"float32 (11-bit exponent)",
     4,
     11,
     H5READER_FLOAT64,
     {0x33700000, 0x4C700000, 0xBFF80000},
     {0x1p-200, 0x1p200, -1.5}},
    {"float32 (5-bit exponent)",
     4,
     5,
     H5READER_FLOAT64,
     {0x3C000001, 0x40000000, 0xBE000000},
     {1 + 0x1p-26, 2, -1.5}},
    {"float8 (5-bit exponent)", 1, 5, H5READER_FLOAT32, {0x04, 0x7B, 0xBE}, {0x1p-14, 57344, -1.5}},
};

/* Alone, and as an array in a compound. */
static void write_odd_floats(hid_t file) {
    for (size_t i = 0; i < COUNT_OF(odd_floats); i++) {
        size_t bytes = odd_floats[i].bytes;
        uint8_t stored[1 + 3 * 8] = {7};
        for (size_t b = 0; b < 3 * bytes; b++) {
            stored[1 + b] = (uint8_t)(odd_floats[i].bits[b / bytes] >> 8 * (b % bytes));
        }
        hid_t type = float_type(bytes, odd_floats[i].exponent_bits);
        hid_t array = H5Tarray_create2(type, 1, (hsize_t[]){3});
        hid_t record = H5Tcreate(H5T_COMPOUND, 1 + 3 * bytes);
        H5Tinsert(record, "tag", 0, H5T_STD_U8LE);
        H5Tinsert(record, "values", 1, array);
        char name[64];
        snprintf(name, sizeof name, "records/%s", odd_floats[i].name);
        write_vector(file, name, record, 1, stored);
        write_vector(file, odd_floats[i].name, type, 3, stored + 1);
        write_attribute(file, odd_floats[i].name, "copy", type, 3, stored + 1);
        H5Tclose(record);
        H5Tclose(array);
        H5Tclose(type);
    }
}

static void write_padded_record(hid_t file) {
    static const H5T_str_t paddings[] = {H5T_STR_SPACEPAD, H5T_STR_NULLTERM, H5T_STR_NULLPAD};
    hid_t record = H5Tcreate(H5T_COMPOUND, 24);
    for (size_t i = 0; i < 3; i++) {
        hid_t text = string_type(4);
        H5Tset_strpad(text, paddings[i]);
        hid_t pair = H5Tarray_create2(text, 1, (hsize_t[]){2});
        H5Tinsert(record, (char[]){(char)('a' + i), 0}, 8 * i, pair);
        H5Tclose(pair);
        H5Tclose(text);
    }
    write_vector(file, "padded_record", record, 1,
                 "Na   a b"
                 "N\0xyN a "
                 "a\0b\0a   ");
    H5Tclose(record);
}

static void write_types(const char *path) {
    hid_t file = create_file(path);
    write_enums(file);
    write_halves(file);
    write_odd_floats(file);
    write_padded_record(file);
#if H5_VERSION_GE(2, 0, 0)
    write_vector(file, "complex", H5T_COMPLEX_IEEE_F32BE, 1,
                 (uint8_t[]){0x3F, 0xC0, 0, 0, 0xC0, 0, 0, 0});
    write_attribute(file, "complex", "copy", H5T_COMPLEX_IEEE_F16LE, 1,
                    (uint16_t[]){0x3E00, 0xC000});
#endif
    write_foreign_numbers(file);
    write_fixed_strings(file, "terminated", H5T_STR_NULLTERM,
                        "\0xyzab\0zZ\xC3\xBC"
                        "r");
    write_fixed_strings(file, "padded", H5T_STR_NULLPAD,
                        "\0\0\0\0ab\0\0Z\xC3\xBC"
                        "r");
    write_fixed_strings(file, "spaced", H5T_STR_SPACEPAD,
                        "    ab  Z\xC3\xBC"
                        "r");
    write_strings(file, "variable", 3, (const char *[]){NULL, "ab", "Zür"});
    write_dataset(file, "scalar", H5T_NATIVE_DOUBLE, 0, NULL, H5P_DEFAULT, &(double){42});
    write_dataset(file, "empty", H5T_NATIVE_INT, 2, (hsize_t[]){3, 0}, H5P_DEFAULT, NULL);
    hid_t space = H5Screate(H5S_NULL);
    H5Dclose(
        H5Dcreate2(file, "null", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Sclose(space);
    close_file(file);
}

static int write_files(void **state) {
    scratch_file("types.h5", write_types);
    return sample_setup(state);
}

static h5reader_dataset *open_typed(const char *backend, const char *name) {
    h5reader_file *file = test_open(scratch_path("types.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, name);
    h5reader_close_file(file);
    return dataset;
}

static void all_kinds_of_string_read_alike(const char *backend) {
    static const char *const names[] = {"terminated", "padded", "spaced", "variable"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        h5reader_dataset *dataset = open_typed(backend, names[i]);
        char *texts[3];
        assert_ok(read_all(dataset, H5READER_STRING, (void *)texts, sizeof texts));
        assert_string_equal(texts[0], "");
        assert_string_equal(texts[1], "ab");
        assert_string_equal(texts[2], "Zür");
        h5reader_free_strings(texts, 3);
        assert_null(texts[1]);
        h5reader_close_dataset(dataset);
    }
}

static void an_enum_gives_numbers_or_names(const char *backend) {
    h5reader_dataset *dataset = open_typed(backend, "enum");
    const h5reader_type_info *type = h5reader_describe(dataset)->element;
    assert_int_equal(type->type_class, H5READER_CLASS_ENUM);
    assert_int_equal(type->member_count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(type->enum_values[i], strcmp(type->member_names[i], "soma") == 0 ? 5 : -2);
    }
    int64_t numbers[3];
    assert_ok(read_all(dataset, H5READER_INT64, numbers, sizeof numbers));
    assert_memory_equal(numbers, ((int64_t[]){-2, 5, 99}), sizeof numbers);
    char *names[3];
    assert_ok(read_range(dataset, 0, 2, H5READER_STRING, (void *)names, sizeof names));
    assert_string_equal(names[0], "axon");
    assert_string_equal(names[1], "soma");
    h5reader_free_strings(names, 2);
    assert_fails(read_all(dataset, H5READER_STRING, (void *)names, sizeof names),
                 H5READER_ERROR_CONVERSION, "99");
    h5reader_close_dataset(dataset);
}

/* Three ways to the same values: the dataset, the dataset as a small value, and its attribute. */
static h5reader_status read_by_way(const char *backend, const char *name, int way,
                                   h5reader_type type, int64_t out[3]) {
    h5reader_file *file = test_open(scratch_path("types.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = way == 0
                                    ? h5reader_open_dataset(file, name)
                                    : h5reader_open_attribute(file, name, way == 1 ? NULL : "copy");
    h5reader_status status = read_all(dataset, type, out, 3 * sizeof *out);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return status;
}

static void hdf5s_own_conversions_change_no_value(const char *backend) {
    for (int way = 0; way < 3; way++) {
        int64_t out[3] = {0};
        assert_ok(read_by_way(backend, "flags", way, H5READER_INT64, out));
        assert_memory_equal(out, ((int64_t[]){2, 3, 256}), sizeof out);
        assert_fails(read_by_way(backend, "wide", way, H5READER_UINT64, out),
                     H5READER_ERROR_CONVERSION, "uint64");
        assert_fails(read_by_way(backend, "wide_record", way, H5READER_NATIVE, out),
                     H5READER_ERROR_CONVERSION, "does not fit");
    }
}

static void float16_widens_exactly(const char *backend) {
    h5reader_dataset *dataset = open_typed(backend, "float16");
    float out[5];
    assert_ok(read_all(dataset, H5READER_FLOAT32, out, sizeof out));
    assert_memory_equal(out, ((float[]){1, -2.5F, 65504, 0x1p-24F, -INFINITY}), sizeof out);
    h5reader_close_dataset(dataset);
}

static void a_float_of_any_layout_keeps_its_value_and_its_name(const char *backend) {
    for (size_t i = 0; i < COUNT_OF(odd_floats); i++) {
        test_context("backend %s, %s", backend, odd_floats[i].name);
        for (int way = 0; way < 3; way++) {
            int64_t out[3] = {0};
            assert_ok(read_by_way(backend, odd_floats[i].name, way, H5READER_FLOAT64, out));
            assert_memory_equal(out, odd_floats[i].values, sizeof out);
        }
        char name[64];
        snprintf(name, sizeof name, "records/%s", odd_floats[i].name);
        h5reader_dataset *dataset = open_typed(backend, name);
        const h5reader_type_info *record = h5reader_describe(dataset)->element;
        const h5reader_type_info *number = record->field_types[1]->base;
        assert_string_equal(number->name, odd_floats[i].name);
        assert_int_equal(number->type, odd_floats[i].type);
        assert_int_equal(h5reader_describe(dataset)->slow_path_reason == NULL, i == 0);
        union {
            float narrow[8];
            double wide[4];
        } out;
        assert_ok(read_all(dataset, H5READER_NATIVE, &out, sizeof out));
        for (size_t k = 0; k < 3; k++) {
            double value = number->native_bytes == 4 ? out.narrow[1 + k] : out.wide[1 + k];
            assert_true(value == odd_floats[i].values[k]);
        }
        h5reader_close_dataset(dataset);
    }
}

static void trimming_leaves_each_fixed_string_its_text(const char *backend) {
    h5reader_dataset *dataset = open_typed(backend, "padded_record");
    char out[24];
    assert_ok(read_all(dataset, H5READER_NATIVE, out, sizeof out));
    assert_memory_equal(out, "Na   a bN\0xy", 12);
    h5reader_trim_strings(h5reader_describe(dataset)->element, out, 1, 0);
    assert_memory_equal(out,
                        "Na\0\0 a b"
                        "N\0\0\0N a "
                        "a\0b\0a   ",
                        sizeof out);
    h5reader_close_dataset(dataset);
}

#if H5_VERSION_GE(2, 0, 0)
static void a_complex_number_is_a_compound_of_r_and_i(const char *backend) {
    for (int way = 0; way < 3; way++) {
        int64_t out[3] = {0};
        assert_ok(read_by_way(backend, "complex", way, H5READER_NATIVE, out));
        assert_memory_equal(out, ((float[]){1.5F, -2}), 2 * sizeof(float));
    }
    h5reader_dataset *dataset = open_typed(backend, "complex");
    assert_string_equal(h5reader_describe(dataset)->element->name, "complex64 big-endian");
    h5reader_dataset *imaginary = h5reader_open_field(dataset, "i");
    int8_t out = 0;
    assert_ok(read_all(imaginary, H5READER_INT8, &out, sizeof out));
    assert_int_equal(out, -2);
    h5reader_close_dataset(imaginary);
    h5reader_close_dataset(dataset);
}
#endif

static void scalar_null_and_empty_datasets(const char *backend) {
    h5reader_dataset *dataset = open_typed(backend, "scalar");
    int32_t out = 0;
    assert_int_equal(h5reader_describe(dataset)->size, 1);
    assert_ok(read_all(dataset, H5READER_INT32, &out, sizeof out));
    assert_int_equal(out, 42);
    h5reader_close_dataset(dataset);

    static const char *const names[] = {"null", "empty"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        dataset = open_typed(backend, names[i]);
        assert_int_equal(h5reader_describe(dataset)->size, 0);
        assert_ok(read_all(dataset, H5READER_INT32, NULL, 0));
        assert_fails(read_range(dataset, 0, 4, H5READER_INT32, &out, sizeof out),
                     H5READER_ERROR_BOUNDS, names[i]);
        h5reader_close_dataset(dataset);
    }
}

static void a_batch_fills_structs(const char *backend) {
    struct {
        double half;
        char *text;
        uint16_t value;
    } out[3];
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *records = test_dataset(file, "records");
    h5reader_selection *rows = h5reader_select_indices((uint64_t[]){600, 1, 600}, 3);
    const size_t span = 2 * sizeof *out;
    const h5reader_read reads[] = {
        {h5reader_open_field(records, "half"), rows, H5READER_FLOAT64, &out->half, span + 8,
         sizeof *out},
        {test_dataset(file, "strings"), rows, H5READER_STRING, (void *)&out->text, span + 8,
         sizeof *out},
        {test_dataset(file, "gzip"), rows, H5READER_UINT16, &out->value, span + 2, sizeof *out},
    };
    assert_ok(h5reader_read_many(file, reads, COUNT_OF(reads)));
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(out[i].value, i == 1 ? 8 : 4201);
        assert_true(out[i].half == (i == 1 ? 4 : 2100.5));
        assert_string_equal(out[i].text, i == 1 ? "8" : "4201");
        h5reader_free_strings(&out[i].text, 1);
        h5reader_close_dataset(reads[i].dataset);
    }
    h5reader_selection_free(rows);
    h5reader_close_dataset(records);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(all_kinds_of_string_read_alike),
        on_every_backend(an_enum_gives_numbers_or_names),
        on_every_backend(hdf5s_own_conversions_change_no_value),
        on_every_backend(float16_widens_exactly),
        on_every_backend(a_float_of_any_layout_keeps_its_value_and_its_name),
        on_every_backend(trimming_leaves_each_fixed_string_its_text),
#if H5_VERSION_GE(2, 0, 0)
        on_every_backend(a_complex_number_is_a_compound_of_r_and_i),
#endif
        on_every_backend(scalar_null_and_empty_datasets),
        on_every_backend(a_batch_fills_structs),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
