#include "random_values.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { SMALL_NUMBERS, EDGE_NUMBERS, ANY_BITS } number_style;

static hid_t in_random_order(test_random *random, hid_t type) {
    assert_hdf5(H5Tset_order(type, random_one_in(random, 3) ? H5T_ORDER_BE : H5T_ORDER_LE));
    return type;
}

static hid_t random_integer_type(test_random *random) {
    const hid_t types[] = {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE,
                           H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
    return in_random_order(random, H5Tcopy(RANDOM_ITEM(random, types)));
}

static hid_t random_float_type(test_random *random) {
    const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F64LE};
    return in_random_order(random, H5Tcopy(RANDOM_ITEM(random, types)));
}

static hid_t float16_type(test_random *random) {
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    assert_hdf5(H5Tset_fields(type, 15, 10, 5, 0, 10));
    assert_hdf5(H5Tset_size(type, 2));
    assert_hdf5(H5Tset_ebias(type, 15));
    return in_random_order(random, type);
}

/* Three bytes, or 13 bits in the middle of four. */
static hid_t odd_integer_type(test_random *random) {
    hid_t type = H5Tcopy(random_one_in(random, 2) ? H5T_STD_I32LE : H5T_STD_U32LE);
    if (random_one_in(random, 2)) {
        assert_hdf5(H5Tset_size(type, 3));
    } else {
        assert_hdf5(H5Tset_precision(type, 13));
        assert_hdf5(H5Tset_offset(type, 5));
    }
    return in_random_order(random, type);
}

static hid_t random_enum_type(test_random *random) {
    static const char *const names[] = {"none", "apical", "basal", "axon"};
    static const int64_t values[] = {0, 100, 7, -3};
    hid_t base = random_integer_type(random);
    hid_t type = H5Tenum_create(base);
    size_t count = COUNT_OF(names) - (H5Tget_sign(base) == H5T_SGN_NONE);
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        assert_hdf5(H5Tconvert(H5T_NATIVE_INT64, base, 1, &value, NULL, H5P_DEFAULT));
        assert_hdf5(H5Tenum_insert(type, names[i], &value));
    }
    H5Tclose(base);
    return type;
}

static hid_t random_string_type(test_random *random, bool variable) {
    static const H5T_str_t paddings[] = {H5T_STR_NULLTERM, H5T_STR_NULLPAD, H5T_STR_SPACEPAD};
    hid_t type = string_type(variable ? H5T_VARIABLE : random_between(random, 1, 21));
    H5Tset_cset(type, random_one_in(random, 2) ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    if (!variable) {
        H5Tset_strpad(type, RANDOM_ITEM(random, paddings));
    }
    return type;
}

static hid_t random_array_type(test_random *random) {
    hid_t base = random_one_in(random, 2) ? random_float_type(random) : random_integer_type(random);
    hid_t type = H5Tarray_create2(base, random_one_in(random, 2) ? 1 : 2, (hsize_t[]){3, 2});
    H5Tclose(base);
    return type;
}

static hid_t random_field_type(test_random *random) {
    switch (random_below(random, 9)) {
    case 0:
        return random_array_type(random);
    case 1:
        return random_enum_type(random);
    case 2:
    case 3:
        return random_string_type(random, random_one_in(random, 2));
    case 4:
    case 5:
        return random_float_type(random);
    default:
        return random_integer_type(random);
    }
}

/* Unaligned fields with holes between them, as no compiler would lay them out. */
static hid_t random_compound_type(test_random *random) {
    static const char *const names[] = {"weight", "id", "z", "a b"};
    hid_t type = H5Tcreate(H5T_COMPOUND, 1);
    size_t count = random_between(random, 1, COUNT_OF(names));
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        hid_t field = random_field_type(random);
        offset += random_one_in(random, 3) ? random_below(random, 4) : 0;
        assert_hdf5(H5Tset_size(type, offset + H5Tget_size(field)));
        assert_hdf5(H5Tinsert(type, names[i], offset, field));
        offset += H5Tget_size(field);
        H5Tclose(field);
    }
    return type;
}

static hid_t random_rare_type(test_random *random) {
    switch (random_below(random, 6)) {
    case 0:
        return H5Tcopy(H5T_NATIVE_LDOUBLE);
    case 1:
        return odd_integer_type(random);
    case 2:
        return in_random_order(random, H5Tcopy(H5T_STD_B16LE));
    case 3:
        return H5Tcreate(H5T_OPAQUE, random_between(random, 1, 9));
    case 4:
        return H5Tvlen_create(H5T_STD_I32BE);
    default:
        return random_array_type(random);
    }
}

hid_t random_type(test_random *random) {
    switch (random_below(random, 16)) {
    case 0:
        return float16_type(random);
    case 1:
        return random_enum_type(random);
    case 2:
        return random_string_type(random, false);
    case 3:
        return random_string_type(random, true);
    case 4:
    case 5:
        return random_compound_type(random);
    case 6:
    case 7:
        return random_rare_type(random);
    case 8:
    case 9:
    case 10:
        return random_float_type(random);
    default:
        return random_integer_type(random);
    }
}

bool holds_pointers(hid_t type) {
    bool holds = H5Tget_class(type) == H5T_VLEN || H5Tis_variable_str(type) > 0;
    int fields = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (int i = 0; i < fields; i++) {
        hid_t field = H5Tget_member_type(type, (unsigned)i);
        holds |= H5Tis_variable_str(field) > 0;
        H5Tclose(field);
    }
    return holds;
}

/* One field of each of `count` elements. */
typedef struct {
    unsigned char *first;
    size_t stride;
    uint64_t count;
} column;

static void fill_bits(test_random *random, size_t size, column out) {
    for (uint64_t i = 0; i < out.count; i++) {
        for (size_t byte = 0; byte < size; byte++) {
            out.first[i * out.stride + byte] = (unsigned char)random_next(random);
        }
    }
}

static long double edge_number(test_random *random) {
    static const long double edges[] = {0,       0x1p7L,  0x1p8L,  0x1p15L, 0x1p16L, 0x1p24L,
                                        0x1p31L, 0x1p32L, 0x1p53L, 0x1p63L, 0x1p64L};
    static const long double odd[] = {0.5L, -0.0L, FLT_MAX, 1e39L, DBL_MAX, FLT_MIN / 4, INFINITY};
    long double sign = random_one_in(random, 3) ? -1 : 1;
    if (random_one_in(random, 8)) {
        return sign * RANDOM_ITEM(random, odd);
    }
    long double edge = RANDOM_ITEM(random, edges);
    return sign * edge + (long double)random_below(random, 3) - 1;
}

/* Edge numbers are rare among small ones, so that one of them decides a conversion. */
static void fill_numbers(test_random *random, hid_t type, column out) {
    size_t size = H5Tget_size(type);
    number_style style = (number_style)random_below(random, 3);
    if (style == ANY_BITS && size < sizeof(long double)) {
        fill_bits(random, size, out);
        return;
    }
    long double *numbers = test_allocate(out.count, sizeof *numbers);
    for (uint64_t i = 0; i < out.count; i++) {
        bool is_edge = style != SMALL_NUMBERS && random_one_in(random, 1 + out.count / 4);
        numbers[i] = is_edge ? edge_number(random) : (long double)random_below(random, 128);
    }
    assert_hdf5(H5Tconvert(H5T_NATIVE_LDOUBLE, type, out.count, numbers, NULL, H5P_DEFAULT));
    for (uint64_t i = 0; i < out.count; i++) {
        memcpy(out.first + i * out.stride, (unsigned char *)numbers + i * size, size);
    }
    free(numbers);
}

static void fill_enums(test_random *random, hid_t type, column out) {
    uint64_t members = (uint64_t)H5Tget_nmembers(type);
    for (uint64_t i = 0; i < out.count; i++) {
        H5Tget_member_value(type, (unsigned)random_below(random, members),
                            out.first + i * out.stride);
    }
}

static void fill_strings(test_random *random, hid_t type, column out) {
    static const char *const words[] = {
        "",       "a",       "L5_TPC:A",   " two  words ",
        "Zürich", "x,\"y\"", "0123456789", "longer than any fixed one"};
    size_t size = H5Tget_size(type);
    bool variable = H5Tis_variable_str(type) > 0;
    int padding = H5Tget_strpad(type) == H5T_STR_SPACEPAD ? ' ' : '\0';
    for (uint64_t i = 0; i < out.count; i++) {
        const char *word = RANDOM_ITEM(random, words);
        unsigned char *place = out.first + i * out.stride;
        if (variable) {
            memcpy(place, (const void *)&word, sizeof word);
        } else {
            memset(place, padding, size);
            memcpy(place, word, strnlen(word, size));
        }
    }
}

static void fill_sequences(test_random *random, column out) {
    static int32_t items[] = {2, -3, 5, 7, -11, 13, 17, 1 << 30};
    for (uint64_t i = 0; i < out.count; i++) {
        size_t first = random_below(random, COUNT_OF(items));
        hvl_t sequence = {random_below(random, COUNT_OF(items) - first), items + first};
        memcpy(out.first + i * out.stride, &sequence, sizeof sequence);
    }
}

static void fill_plain(test_random *random, hid_t type, column out) {
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        fill_numbers(random, type, out);
        break;
    case H5T_ENUM:
        fill_enums(random, type, out);
        break;
    case H5T_STRING:
        fill_strings(random, type, out);
        break;
    case H5T_VLEN:
        fill_sequences(random, out);
        break;
    default:
        fill_bits(random, H5Tget_size(type), out);
    }
}

void *random_values(test_random *random, hid_t type, uint64_t count) {
    size_t size = H5Tget_size(type);
    unsigned char *values = test_allocate(count, size);
    if (H5Tget_class(type) != H5T_COMPOUND) {
        fill_plain(random, type, (column){values, size, count});
        return values;
    }
    for (unsigned i = 0; i < (unsigned)H5Tget_nmembers(type); i++) {
        hid_t field = H5Tget_member_type(type, i);
        fill_plain(random, field, (column){values + H5Tget_member_offset(type, i), size, count});
        H5Tclose(field);
    }
    return values;
}
