#include "oracle.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the oracle holds 64-bit integers in long double");

/* Above this, a dataset's numbers would take too much memory, and only its own type is checked. */
enum { MOST_NUMBERS = 1 << 24, NAME_BYTES = 256 };

static hid_t number_type(const oracle *truth) {
    switch (truth->type_class) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        return H5Tcopy(truth->type);
    case H5T_ENUM:
        return H5Tget_super(truth->type);
    case H5T_BITFIELD: {
        hid_t type = H5Tcopy(H5T_NATIVE_UINT64);
        H5Tset_size(type, truth->element_bytes);
        return type;
    }
    default:
        return H5I_INVALID_HID;
    }
}

static void find_numbers(oracle *truth) {
    hid_t type = truth->size <= MOST_NUMBERS ? number_type(truth) : H5I_INVALID_HID;
    if (type < 0) {
        return;
    }
    unsigned char *packed = test_allocate(truth->size, sizeof(long double));
    for (uint64_t i = 0; i < truth->size; i++) {
        memcpy(packed + i * truth->element_bytes, truth->values + i * truth->stride,
               truth->element_bytes);
    }
    assert_hdf5(H5Tconvert(type, H5T_NATIVE_LDOUBLE, truth->size, packed, NULL, H5P_DEFAULT));
    truth->numbers = (long double *)packed;
    H5Tclose(type);
}

static void set_type(oracle *truth, hid_t type) {
    assert_hdf5(type);
    truth->type = type;
    truth->type_class = H5Tget_class(type);
    truth->element_bytes = H5Tget_size(type);
}

static void describe(hid_t dataset, oracle *truth) {
    hid_t space = H5Dget_space(dataset);
    hsize_t shape[H5READER_MAX_AXES];
    truth->axis_count = (size_t)H5Sget_simple_extent_dims(space, shape, NULL);
    for (size_t axis = 0; axis < truth->axis_count; axis++) {
        truth->shape[axis] = shape[axis];
    }
    truth->size = (uint64_t)H5Sget_simple_extent_npoints(space);
    H5Sclose(space);

    hid_t stored = H5Dget_type(dataset);
    set_type(truth, H5Tget_native_type(stored, H5T_DIR_ASCEND));
    H5Tclose(stored);
    truth->stride = truth->element_bytes;
}

bool oracle_load(hid_t file, const char *name, oracle *truth) {
    *truth = (oracle){.name = name};
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (dataset < 0) {
        return false;
    }
    describe(dataset, truth);
    truth->values = test_allocate(truth->size, truth->element_bytes);
    herr_t status = H5Dread(dataset, truth->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, truth->values);
    H5Dclose(dataset);
    if (status < 0) {
        oracle_free(truth);
        return false;
    }
    find_numbers(truth);
    return true;
}

oracle oracle_field(const oracle *whole, unsigned index) {
    oracle truth = *whole;
    truth.field = H5Tget_member_name(whole->type, index);
    truth.values += H5Tget_member_offset(whole->type, index);
    set_type(&truth, H5Tget_member_type(whole->type, index));
    find_numbers(&truth);
    return truth;
}

void oracle_free(oracle *truth) {
    if (truth->field) {
        H5free_memory(truth->field);
    } else {
        hid_t space = H5Screate_simple(1, (hsize_t[]){truth->size}, NULL);
        H5Dvlen_reclaim(truth->type, space, H5P_DEFAULT, truth->values);
        H5Sclose(space);
        free(truth->values);
    }
    H5Tclose(truth->type);
    free(truth->numbers);
}

bool oracle_allows(const oracle *truth, h5reader_type type) {
    if (type == H5READER_STRING) {
        return truth->type_class == H5T_STRING || truth->type_class == H5T_ENUM;
    }
    return type == H5READER_NATIVE || truth->numbers;
}

size_t oracle_bytes(const oracle *truth, h5reader_type type) {
    static const size_t bytes[] = {1, 2, 4, 8, 1, 2, 4, 8, 4, 8, sizeof(char *)};
    return type == H5READER_NATIVE ? truth->element_bytes : bytes[type];
}

static bool enum_name(const oracle *truth, uint64_t element, char name[NAME_BYTES]) {
    for (int member = 0; member < H5Tget_nmembers(truth->type); member++) {
        uint64_t value = 0;
        H5Tget_member_value(truth->type, (unsigned)member, &value);
        if (memcmp(&value, truth->values + element * truth->stride, truth->element_bytes) == 0) {
            return H5Tenum_nameof(truth->type, &value, name, NAME_BYTES) >= 0;
        }
    }
    return false;
}

bool oracle_fits(const oracle *truth, uint64_t element, h5reader_type type) {
    static const long double least[] = {INT8_MIN, INT16_MIN, INT32_MIN, INT64_MIN, 0, 0, 0, 0};
    static const long double most[] = {INT8_MAX,  INT16_MAX,  INT32_MAX,  INT64_MAX,
                                       UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX};
    if (type == H5READER_NATIVE || type == H5READER_STRING) {
        char name[NAME_BYTES];
        return type == H5READER_NATIVE || truth->type_class != H5T_ENUM ||
               enum_name(truth, element, name);
    }
    long double number = truth->numbers[element];
    if (type == H5READER_FLOAT32) {
        return !isfinite(number) || isfinite((float)number);
    }
    if (type == H5READER_FLOAT64) {
        return !isfinite(number) || isfinite((double)number);
    }
    return number >= least[type] && number <= most[type] && floorl(number) == number;
}

static bool same_number(long double a, long double b) {
    return a == b ? !signbit(a) == !signbit(b) : isnan(a) && isnan(b);
}

static bool number_matches(long double number, h5reader_type type, const void *value, size_t size) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint64_t u64;
        float f32;
        double f64;
    } got = {.u64 = 0};
    memcpy(&got, value, size);
    switch (type) {
    case H5READER_INT8:
        return got.i8 == number;
    case H5READER_INT16:
        return got.i16 == number;
    case H5READER_INT32:
        return got.i32 == number;
    case H5READER_INT64:
        return got.i64 == number;
    case H5READER_UINT8:
        return (uint8_t)got.i8 == number;
    case H5READER_UINT16:
        return (uint16_t)got.i16 == number;
    case H5READER_UINT32:
        return (uint32_t)got.i32 == number;
    case H5READER_UINT64:
        return got.u64 == number;
    case H5READER_FLOAT32:
        return same_number(got.f32, (float)number);
    default:
        return same_number(got.f64, (double)number);
    }
}

static const char *text_at(const void *pointer) {
    const char *text = NULL;
    memcpy((void *)&text, pointer, sizeof text);
    return text;
}

static const char *text_or_empty(const void *pointer) {
    const char *text = text_at(pointer);
    return text ? text : "";
}

static bool string_matches(const oracle *truth, uint64_t element, const char *got) {
    const char *stored = (const char *)truth->values + element * truth->stride;
    if (truth->type_class == H5T_ENUM) {
        char name[NAME_BYTES];
        return enum_name(truth, element, name) && strcmp(name, got) == 0;
    }
    if (H5Tis_variable_str(truth->type) > 0) {
        return strcmp(text_or_empty(stored), got) == 0;
    }
    size_t length = strnlen(stored, truth->element_bytes);
    bool padded_with_spaces = H5Tget_strpad(truth->type) == H5T_STR_SPACEPAD;
    while (padded_with_spaces && length > 0 && stored[length - 1] == ' ') {
        length--;
    }
    return strlen(got) == length && memcmp(stored, got, length) == 0;
}

static bool same_floats(hid_t type, const void *a, const void *b) {
    long double pair[2] = {0};
    size_t size = H5Tget_size(type);
    memcpy(pair, a, size);
    memcpy((char *)pair + size, b, size);
    assert_hdf5(H5Tconvert(type, H5T_NATIVE_LDOUBLE, 2, pair, NULL, H5P_DEFAULT));
    return same_number(pair[0], pair[1]);
}

static bool same_values(hid_t type, const unsigned char *a, const unsigned char *b);

static bool same_fields(hid_t type, const unsigned char *a, const unsigned char *b) {
    bool same = true;
    for (unsigned field = 0; same && field < (unsigned)H5Tget_nmembers(type); field++) {
        hid_t field_type = H5Tget_member_type(type, field);
        size_t offset = H5Tget_member_offset(type, field);
        same = same_values(field_type, a + offset, b + offset);
        H5Tclose(field_type);
    }
    return same;
}

static bool same_items(hid_t type, const unsigned char *a, const unsigned char *b) {
    hid_t base = H5Tget_super(type);
    size_t size = H5Tget_size(base);
    hvl_t first = {H5Tget_size(type) / size, (void *)a};
    hvl_t second = {first.len, (void *)b};
    if (H5Tget_class(type) == H5T_VLEN) {
        memcpy(&first, a, sizeof first);
        memcpy(&second, b, sizeof second);
    }
    bool same = first.len == second.len;
    for (size_t i = 0; same && i < first.len; i++) {
        same = same_values(base, (unsigned char *)first.p + i * size,
                           (unsigned char *)second.p + i * size);
    }
    H5Tclose(base);
    return same;
}

/* Padding and the payload of a NaN may differ. */
static bool same_values(hid_t type, const unsigned char *a, const unsigned char *b) {
    switch (H5Tget_class(type)) {
    case H5T_COMPOUND:
        return same_fields(type, a, b);
    case H5T_ARRAY:
    case H5T_VLEN:
        return same_items(type, a, b);
    case H5T_FLOAT:
        return same_floats(type, a, b);
    default:
        return H5Tis_variable_str(type) > 0 ? strcmp(text_or_empty(a), text_or_empty(b)) == 0
                                            : memcmp(a, b, H5Tget_size(type)) == 0;
    }
}

bool oracle_matches(const oracle *truth, uint64_t element, h5reader_type type, const void *value) {
    const unsigned char *stored = truth->values + element * truth->stride;
    if (type == H5READER_NATIVE) {
        return memcmp(stored, value, truth->element_bytes) == 0 ||
               same_values(truth->type, stored, value);
    }
    if (type == H5READER_STRING) {
        return text_at(value) && string_matches(truth, element, text_at(value));
    }
    return number_matches(truth->numbers[element], type, value, oracle_bytes(truth, type));
}
