#include "hdf5/conversion.h"

#include "base/arithmetic.h"
#include "hdf5/filter_list.h"

#include <hdf5.h>
#include <math.h>

/* HDF5 would set every bit of an enum value that has no name. It converts in place, and its own
 * pointer to the source value is wrong in 1.10. */
static bool keep_number(hid_t from_enum, hid_t to_enum, void *value) {
    hid_t from = H5Tget_super(from_enum);
    hid_t to = H5Tget_super(to_enum);
    bool kept = H5Tget_size(from) == H5Tget_size(to) && H5Tget_sign(from) == H5Tget_sign(to) &&
                H5Tconvert(from, to, 1, value, NULL, H5P_DEFAULT) >= 0;
    hdf5_close(to);
    hdf5_close(from);
    return kept;
}

/* Between native floats, HDF5 counts an infinity as out of range. */
static bool is_infinite(hid_t type, const void *from) {
    union {
        float narrow;
        double wide;
        long double extended;
    } value = {0};
    memcpy(&value, from, smaller(H5Tget_size(type), sizeof value));
    return (H5Tequal(type, H5T_NATIVE_FLOAT) > 0 && isinf(value.narrow)) ||
           (H5Tequal(type, H5T_NATIVE_DOUBLE) > 0 && isinf(value.wide)) ||
           (H5Tequal(type, H5T_NATIVE_LDOUBLE) > 0 && isinf(value.extended));
}

static H5T_conv_ret_t judge(H5T_conv_except_t exception, hid_t from_type, hid_t to_type, void *from,
                            void *to, void *refused) {
    bool out_of_range =
        exception == H5T_CONV_EXCEPT_RANGE_HI || exception == H5T_CONV_EXCEPT_RANGE_LOW;
    H5T_class_t target = H5Tget_class(to_type);
    if (target == H5T_FLOAT && (!out_of_range || is_infinite(from_type, from))) {
        return H5T_CONV_UNHANDLED;
    }
    if (target == H5T_ENUM && keep_number(from_type, to_type, to)) {
        return H5T_CONV_HANDLED;
    }
    *(bool *)refused = true;
    return H5T_CONV_ABORT;
}

static hid_t guarded_transfer(bool *refused) {
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_type_conv_cb(transfer, judge, refused);
    return transfer;
}

static h5reader_status outcome(const stored_dataset *d, herr_t result, bool refused) {
    if (refused) {
        return FAIL(H5READER_ERROR_CONVERSION, "a stored value does not fit %s",
                    d->type->info.type < H5READER_STRING ? type_name(d->type->info.type)
                                                         : "its native type");
    }
    return result < 0 ? stored_read_failure(d) : H5READER_OK;
}

h5reader_status read_spaces(const stored_dataset *d, h5reader_hid memory, h5reader_hid file,
                            void *out) {
    bool refused = false;
    hid_t transfer = d->type->info.type_class == H5READER_CLASS_STRING ? H5P_DEFAULT
                                                                       : guarded_transfer(&refused);
    herr_t result = H5Dread(d->id, d->memory_type, memory, file, transfer, out);
    h5reader_status status = outcome(d, result, refused);
    hdf5_close(transfer);
    return status;
}

static h5reader_status read_then_convert(const stored_dataset *d, hid_t stored, void *out) {
    size_t count = d->info.size;
    size_t widest = larger(H5Tget_size(stored), d->type->bytes);
    unsigned char *values = allocate_zeroed(count, 2 * widest);
    TRY(allocated(values));
    bool refused = false;
    hid_t transfer = guarded_transfer(&refused);
    herr_t result = H5Aread(d->id, stored, values);
    if (result >= 0) {
        result =
            H5Tconvert(stored, d->memory_type, count, values, values + count * widest, transfer);
    }
    h5reader_status status = outcome(d, result, refused);
    hdf5_close(transfer);
    memcpy(out, values, count * d->type->bytes);
    free(values);
    return status;
}

/* H5Aread takes no transfer list, so the conversion is a step of its own. Values that hold pointers
 * cannot be converted in place. */
h5reader_status read_attribute_values(const stored_dataset *d, void *out) {
    hid_t stored = H5Aget_type(d->id);
    h5reader_status status = d->type->info.holds_pointers || H5Tequal(stored, d->memory_type) > 0
                                 ? outcome(d, H5Aread(d->id, d->memory_type, out), false)
                                 : read_then_convert(d, stored, out);
    hdf5_close(stored);
    return status;
}
