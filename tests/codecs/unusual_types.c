/* Types that HDF5 cannot convert, or converts without a word, and conversions of other libraries.
 */
#include "sample.h"

#include <string.h>

typedef struct {
    uint8_t flag;
    unsigned char when[8];
    double weight;
} timed_record;

static const uint32_t seconds[] = {1700000000, 5};

static void write_timed(const char *path) {
    hid_t file = create_file(path);
    hid_t times = H5Tarray_create2(H5T_UNIX_D32LE, 1, (hsize_t[]){2});
    hid_t type = H5Tcreate(H5T_COMPOUND, 17);
    assert_hdf5(H5Tinsert(type, "flag", 0, H5T_NATIVE_UINT8));
    assert_hdf5(H5Tinsert(type, "when", 1, times));
    assert_hdf5(H5Tinsert(type, "weight", 9, H5T_NATIVE_DOUBLE));
    unsigned char packed[17] = {3};
    memcpy(packed + 1, seconds, sizeof seconds);
    memcpy(packed + 9, &(double){2.5}, 8);
    hid_t compact = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(compact, H5D_COMPACT);
    write_vector(file, "contiguous", type, 1, packed);
    write_dataset(file, "compact", type, 1, (hsize_t[]){1}, compact, packed);
    write_attribute(file, "compact", "attribute", type, 1, packed);
    H5Pclose(compact);
    H5Tclose(type);
    H5Tclose(times);
    close_file(file);
}

static void a_field_of_the_time_type_is_its_stored_bytes(const char *backend) {
    h5reader_file *file = test_open(scratch_file("timed.h5", write_timed), "backend=%s", backend);
    h5reader_dataset *forms[] = {test_dataset(file, "contiguous"), test_dataset(file, "compact"),
                                 h5reader_open_attribute(file, "compact", "attribute")};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        timed_record r = {0};
        double weight = 0;
        h5reader_dataset *field = h5reader_open_field(forms[i], "weight");
        assert_ok(read_all(field, H5READER_FLOAT64, &weight, sizeof weight));
        assert_ok(read_all(forms[i], H5READER_NATIVE, &r, sizeof r));
        assert_that(weight == 2.5 && r.weight == 2.5 && r.flag == 3 &&
                        memcmp(r.when, seconds, sizeof seconds) == 0,
                    "form %zu is wrong", i);
        h5reader_close_dataset(field);
        h5reader_close_dataset(forms[i]);
    }
    h5reader_close_file(file);
    /* HDF5 complains at exit about types that it has leaked. */
    assert_hdf5(H5close());
}

/* Records of a string and a sequence of 128-bit integers. */
static void write_wide(const char *path) {
    hid_t file = create_file(path);
    hid_t wide = H5Tcopy(H5T_STD_I64LE);
    assert_hdf5(H5Tset_size(wide, 16));
    assert_hdf5(H5Tset_precision(wide, 128));
    struct record {
        const char *name;
        hvl_t numbers;
    };
    hid_t fields[] = {string_type(H5T_VARIABLE), H5Tvlen_create(wide)};
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct record));
    assert_hdf5(H5Tinsert(type, "name", 0, fields[0]));
    assert_hdf5(H5Tinsert(type, "numbers", offsetof(struct record, numbers), fields[1]));
    unsigned char numbers[3][16] = {{1}, {2}, {[8] = 1}};
    write_attribute(file, "/", "fits", type, 1, &(struct record){"two", {2, numbers}});
    write_attribute(file, "/", "too_large", type, 1, &(struct record){"three", {3, numbers}});
    H5Tclose(type);
    H5Tclose(fields[0]);
    H5Tclose(fields[1]);
    H5Tclose(wide);
    close_file(file);
}

static void numbers_in_an_attribute_of_variable_length_are_checked(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_file("wide.h5", write_wide), "backend=serial");
    struct {
        char *name;
        hvl_t numbers;
    } r;
    h5reader_dataset *fits = h5reader_open_attribute(file, "/", "fits");
    assert_ok(read_all(fits, H5READER_NATIVE, &r, sizeof r));
    assert_string_equal(r.name, "two");
    assert_int_equal(r.numbers.len, 2);
    assert_memory_equal(r.numbers.p, ((int64_t[]){1, 2}), 2 * sizeof(int64_t));
    h5reader_free_values(fits, &r, 1);
    h5reader_close_dataset(fits);
    assert_fails(h5reader_read_attribute(file, "/", "too_large", H5READER_NATIVE, &r, sizeof r),
                 H5READER_ERROR_CONVERSION, "does not fit");
    h5reader_close_file(file);
}

static herr_t convert_to_objects(hid_t from, hid_t to, H5T_cdata_t *step, size_t count,
                                 size_t stride, size_t background_stride, void *values,
                                 void *background, hid_t transfer) {
    (void)from, (void)count, (void)stride, (void)background_stride, (void)values, (void)background,
        (void)transfer;
    return step->command != H5T_CONV_INIT || H5Tget_size(to) == sizeof(void *) ? 0 : -1;
}

/* h5py registers such a conversion, and HDF5 keeps a path for it once it has been used. */
static void act_as_h5py(void) {
    hid_t text = string_type(H5T_VARIABLE);
    hid_t object = H5Tcreate(H5T_OPAQUE, sizeof(void *));
    assert_hdf5(H5Tregister(H5T_PERS_SOFT, "objects", text, object, convert_to_objects));
    assert_true(H5Tfind(text, object, &(H5T_cdata_t *){NULL}) == convert_to_objects);
    H5Tclose(object);
    H5Tclose(text);
}

static void strings_read_beside_another_librarys_conversion(void **state) {
    (void)state;
    const char *path = scratch_file("sample.h5", write_sample);
    for (int is_ours_first = 0; is_ours_first < 2; is_ours_first++) {
        assert_hdf5(H5close());
        for (int turn = 0; turn < 3; turn++) {
            if (turn == is_ours_first) {
                act_as_h5py();
                continue;
            }
            char *title = NULL;
            h5reader_file *file = test_open(path, "backend=serial");
            assert_ok(h5reader_read_attribute(file, "group", "title", H5READER_STRING,
                                              (void *)&title, sizeof title));
            assert_string_equal(title, "sample");
            h5reader_free_strings(&title, 1);
            h5reader_close_file(file);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(a_field_of_the_time_type_is_its_stored_bytes),
        cmocka_unit_test(numbers_in_an_attribute_of_variable_length_are_checked),
        cmocka_unit_test(strings_read_beside_another_librarys_conversion),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
