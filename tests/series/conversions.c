/* A held value reads as it would from the file, whatever its type. */
#include "fixtures.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    int8_t flag;
    double weight;
} padded_record;

static const char *path;

static void write_edge_numbers(hid_t file) {
    static const int64_t integers[] = {0,      -1,        127,       128,        -129,     65535,
                                       -32769, 1LL << 31, 1LL << 32, 0x20000001, INT64_MIN};
    static const double reals[] = {-0.0,   0.5,   -1,  255,     0x1p63,  -0x1p63,
                                   0x1p64, 1e-60, NAN, DBL_MAX, INFINITY};
    char name[32];
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        snprintf(name, sizeof name, "integer %zu", i);
        write_attribute(file, "Step#0", name, H5T_NATIVE_INT64, SCALAR, &integers[i]);
    }
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        snprintf(name, sizeof name, "real %zu", i);
        write_number(file, "Step#0", name, reals[i]);
    }
    const hid_t types[] = {H5T_STD_I8LE,  H5T_STD_U8LE,   H5T_STD_I16BE,
                           H5T_STD_U16LE, H5T_STD_I32LE,  H5T_STD_U32BE,
                           H5T_STD_U64LE, H5T_IEEE_F32BE, H5T_IEEE_F64BE};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        snprintf(name, sizeof name, "type %zu", i);
        write_attribute(file, "Step#0", name, types[i], 2,
                        "\xc1\x20\0\0\0\0\0\x80\x41\1\2\3\4\5\6");
    }
    write_attribute(file, "Step#0", "empty", H5T_NATIVE_INT, 0, "");
}

static void write_record(hid_t file, const char *group, int padding) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(padded_record));
    H5Tinsert(type, "flag", offsetof(padded_record, flag), H5T_NATIVE_INT8);
    H5Tinsert(type, "weight", offsetof(padded_record, weight), H5T_NATIVE_DOUBLE);
    padded_record record;
    memset(&record, padding, sizeof record);
    record.flag = 1;
    record.weight = 2.5;
    write_attribute(file, group, "record", type, SCALAR, &record);
    H5Tclose(type);
}

static void write_values(const char *file_path) {
    hid_t file = create_file(file_path);
    write_group(file, "Step#0");
    write_edge_numbers(file);
    write_string_attribute(file, "Step#0", "title", "first");
    hid_t phase = H5Tenum_create(H5T_NATIVE_INT16);
    H5Tenum_insert(phase, "solid", &(int16_t){-1});
    H5Tenum_insert(phase, "liquid", &(int16_t){300});
    write_attribute(file, "Step#0", "phases", phase, 2, (int16_t[]){300, -1});
    write_attribute(file, "Step#0", "nameless", phase, 2, (int16_t[]){-1, 7});
    H5Tclose(phase);
    write_record(file, "Step#0", 0x11);
    write_attribute(file, "Step#0", "retyped", H5T_NATIVE_INT32, SCALAR, &(int32_t){1});
    write_attribute(file, "Step#0", "reshaped", H5T_NATIVE_INT32, SCALAR, &(int32_t){1});

    write_group(file, "Step#1");
    write_record(file, "Step#1", 0x22);
    write_attribute(file, "Step#1", "retyped", H5T_NATIVE_UINT32, SCALAR, &(uint32_t){1});
    write_attribute(file, "Step#1", "reshaped", H5T_NATIVE_INT32, 1, &(int32_t){1});
    hid_t sequence = H5Tvlen_create(H5T_NATIVE_INT);
    write_attribute(file, "Step#1", "sequence", sequence, SCALAR, &(hvl_t){1, &(int){4}});
    H5Tclose(sequence);
    write_dataset(file, "Step#1/date", H5T_UNIX_D32LE, 0, NULL, H5P_DEFAULT, NULL);
    close_file(file);
}

static void compare_with_file(const h5reader_series *series, h5reader_file *file, const char *name,
                              h5reader_type type) {
    test_context("'%s' as type %d", name, (int)type);
    uint64_t held[2] = {0};
    uint64_t direct[2] = {0};
    h5reader_status status =
        h5reader_read_attribute(file, "Step#0", name, type, direct, sizeof direct);
    assert_fails(h5reader_read_step_value(series, 0, ".", name, type, held, sizeof held), status,
                 status == H5READER_OK ? NULL : name);
    if (status == H5READER_OK && type == H5READER_STRING) {
        char *strings[2][2];
        memcpy((void *)strings[0], held, sizeof held);
        memcpy((void *)strings[1], direct, sizeof direct);
        for (size_t i = 0; i < info_at(series, 0, ".", name).size; i++) {
            assert_string_equal(strings[0][i], strings[1][i]);
        }
        h5reader_free_strings(strings[0], 2);
        h5reader_free_strings(strings[1], 2);
    } else if (status == H5READER_OK) {
        assert_memory_equal(held, direct, sizeof held);
    }
}

static void conversions_are_those_of_a_direct_read(void **state) {
    (void)state;
    h5reader_series *series = test_series(path, NULL);
    h5reader_file *file = test_open(path, "backend=serial");
    h5reader_listing *names = h5reader_list_attributes(file, "Step#0");
    assert_made(names);
    assert_true(names->count > 30);
    for (size_t i = 0; i < names->count; i++) {
        for (h5reader_type type = H5READER_INT8; type <= H5READER_STRING; type++) {
            compare_with_file(series, file, names->names[i], type);
        }
    }
    h5reader_listing_free(names);
    h5reader_close_file(file);
    h5reader_close_series(series);
}

static void type_and_shape_count_as_changes_and_padding_does_not(void **state) {
    (void)state;
    h5reader_series *series = test_series(path, NULL);
    assert_true(varies(series, ".", "retyped") && varies(series, ".", "reshaped"));
    assert_false(varies(series, ".", "record"));
    padded_record record;
    assert_ok(h5reader_read_step_value(series, 1, ".", "record", H5READER_NATIVE, &record,
                                       sizeof record));
    assert_true(record.flag == 1 && record.weight == 2.5);
    h5reader_step_value_info info = info_at(series, 1, ".", "record");
    assert_true(info.held && info.type_class == H5READER_CLASS_COMPOUND);
    assert_int_equal(info.element_bytes, sizeof record);
    h5reader_close_series(series);
}

static void an_unreadable_value_troubles_only_those_who_ask(void **state) {
    (void)state;
    h5reader_series *series = test_series(path, NULL);
    assert_fails(status_at(series, 1, ".", "sequence"), H5READER_ERROR_UNSUPPORTED, "sequences");
    assert_false(info_at(series, 1, ".", "sequence").held);
    assert_fails(status_at(series, 1, "date", NULL), H5READER_ERROR_TYPE,
                 "only as H5READER_NATIVE");
    h5reader_close_series(series);
}

/* Emptying the file would show even through a descriptor that was kept open. */
static void look_ups_need_neither_the_file_nor_other_ranks(void **state) {
    (void)state;
    const char *emptied = scratch_file("emptied.h5", write_openpmd);
    h5reader_series *series = test_series(emptied, NULL);
    assert_int_equal(truncate(emptied, 0), 0);
    if (is_last_rank()) {
        assert_true(number_at(series, step_near(series, 200), "energy", NULL) == -100);
        assert_text_at(series, 3, "meshes/E", "axisLabels", "y x");
        assert_int_equal(info_at(series, 20, "meshes/E/x", NULL).size, MESH_CELLS);
        assert_true(varies(series, ".", "time"));
    }
    test_barrier();
    h5reader_close_series(series);
}

static int set_up(void **state) {
    (void)state;
    path = scratch_file("values.h5", write_values);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_are_those_of_a_direct_read),
        cmocka_unit_test(type_and_shape_count_as_changes_and_padding_does_not),
        cmocka_unit_test(an_unreadable_value_troubles_only_those_who_ask),
        cmocka_unit_test(look_ups_need_neither_the_file_nor_other_ranks),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
