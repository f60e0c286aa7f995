#include "hdf5/plain_types.h"

#include "base/arithmetic.h"

#include <hdf5.h>

#define PLAIN(TYPE, text, CLASS, KIND, size)                            \
    [H5READER_##TYPE] = {.info = {.type_class = H5READER_CLASS_##CLASS, \
                                  .name = #text,                        \
                                  .type = H5READER_##TYPE,              \
                                  .native_bytes = (size)},              \
                         .name = #text,                                 \
                         .bytes = (size),                               \
                         .verbatim = true,                              \
                         .number = {NUMBER_##KIND, (size), false}}

static const value_type plain_types[] = {
    PLAIN(INT8, int8, INTEGER, SIGNED, 1),       PLAIN(INT16, int16, INTEGER, SIGNED, 2),
    PLAIN(INT32, int32, INTEGER, SIGNED, 4),     PLAIN(INT64, int64, INTEGER, SIGNED, 8),
    PLAIN(UINT8, uint8, INTEGER, UNSIGNED, 1),   PLAIN(UINT16, uint16, INTEGER, UNSIGNED, 2),
    PLAIN(UINT32, uint32, INTEGER, UNSIGNED, 4), PLAIN(UINT64, uint64, INTEGER, UNSIGNED, 8),
    PLAIN(FLOAT32, float32, FLOAT, FLOAT, 4),    PLAIN(FLOAT64, float64, FLOAT, FLOAT, 8)};

value_type *plain_type(h5reader_type type) {
    return (value_type *)&plain_types[type];
}

bool is_plain_type(const value_type *t) {
    return t != NULL && t->info.type < LENGTH_OF(plain_types) && t == &plain_types[t->info.type];
}

/* Each of HDF5's names for a type is a call, so only one is evaluated. */
static hid_t native_form(h5reader_type type) {
    switch (type) {
    case H5READER_INT8:
        return H5T_NATIVE_INT8;
    case H5READER_INT16:
        return H5T_NATIVE_INT16;
    case H5READER_INT32:
        return H5T_NATIVE_INT32;
    case H5READER_INT64:
        return H5T_NATIVE_INT64;
    case H5READER_UINT8:
        return H5T_NATIVE_UINT8;
    case H5READER_UINT16:
        return H5T_NATIVE_UINT16;
    case H5READER_UINT32:
        return H5T_NATIVE_UINT32;
    case H5READER_UINT64:
        return H5T_NATIVE_UINT64;
    case H5READER_FLOAT32:
        return H5T_NATIVE_FLOAT;
    default:
        return H5T_NATIVE_DOUBLE;
    }
}

static value_type *if_equal(hid_t stored, h5reader_type type, h5reader_hid *native) {
    hid_t form = native_form(type);
    if (H5Tequal(stored, form) <= 0) {
        return NULL;
    }
    *native = form;
    return plain_type(type);
}

value_type *find_plain_type(h5reader_hid stored, h5reader_hid *native) {
    static h5reader_type latest = H5READER_FLOAT64; /* it is likely to come again */
    value_type *found = if_equal(stored, latest, native);
    H5T_class_t kind = found == NULL ? H5Tget_class(stored) : H5T_NO_CLASS;
    if (kind != H5T_INTEGER && kind != H5T_FLOAT) {
        return found;
    }
    number_format format = {NUMBER_FLOAT, H5Tget_size(stored), false};
    if (kind == H5T_INTEGER) {
        format.kind = H5Tget_sign(stored) == H5T_SGN_2 ? NUMBER_SIGNED : NUMBER_UNSIGNED;
    }
    for (const value_type *t = plain_types; t < plain_types + LENGTH_OF(plain_types); t++) {
        if (t->number.kind == format.kind && t->bytes == format.bytes) {
            latest = t->info.type;
            return if_equal(stored, latest, native);
        }
    }
    return NULL;
}
