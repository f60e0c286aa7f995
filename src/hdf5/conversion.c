#include "hdf5/conversion.h"

#include "base/arithmetic.h"
#include "hdf5/filter_list.h"
#include "hdf5/types.h"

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

/* The same values twice: with their numbers as they are stored, and as H5Aread has converted them.
 */
typedef struct {
    hid_t from_type, to_type;
    value_run run;
} value_pair;

typedef struct {
    const stored_dataset *attribute;
    hid_t transfer;
    bool refused;
} second_conversion;

static h5reader_status convert_again(second_conversion *c, value_pair p);

static h5reader_status convert_numbers_again(second_conversion *c, value_pair p) {
    size_t from_bytes = H5Tget_size(p.from_type);
    size_t to_bytes = H5Tget_size(p.to_type);
    size_t count = p.run.count;
    unsigned char *room = allocate_zeroed(count, 2 * larger(from_bytes, to_bytes));
    TRY(allocated(room));
    copy_values((value_run){p.run.from, p.run.from_stride, room, from_bytes, count}, from_bytes);
    herr_t result = H5Tconvert(p.from_type, p.to_type, count, room,
                               room + count * larger(from_bytes, to_bytes), c->transfer);
    copy_values((value_run){room, to_bytes, p.run.to, p.run.to_stride, count}, to_bytes);
    free(room);
    return outcome(c->attribute, result, c->refused);
}

static h5reader_status convert_fields_again(second_conversion *c, value_pair p) {
    h5reader_status status = H5READER_OK;
    for (unsigned i = 0; status == H5READER_OK && (int)i < H5Tget_nmembers(p.to_type); i++) {
        char *name = H5Tget_member_name(p.to_type, i);
        unsigned stored = (unsigned)H5Tget_member_index(p.from_type, name);
        H5free_memory(name);
        value_pair field = {H5Tget_member_type(p.from_type, stored),
                            H5Tget_member_type(p.to_type, i), p.run};
        field.run.from += H5Tget_member_offset(p.from_type, stored);
        field.run.to += H5Tget_member_offset(p.to_type, i);
        status = convert_again(c, field);
        hdf5_close(field.from_type);
        hdf5_close(field.to_type);
    }
    return status;
}

/* Of arrays or sequences. */
static h5reader_status convert_items_again(second_conversion *c, value_pair p, bool is_array) {
    value_pair items = {.from_type = H5Tget_super(p.from_type), .to_type = H5Tget_super(p.to_type)};
    size_t from_bytes = H5Tget_size(items.from_type);
    size_t to_bytes = H5Tget_size(items.to_type);
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < p.run.count; i++) {
        sequence from = {0, (void *)(p.run.from + i * p.run.from_stride)};
        sequence to = {H5Tget_size(p.to_type) / larger(to_bytes, 1),
                       p.run.to + i * p.run.to_stride};
        if (!is_array) {
            memcpy(&from, from.values, sizeof from);
            memcpy(&to, to.values, sizeof to);
        }
        items.run = (value_run){from.values, from_bytes, to.values, to_bytes, to.length};
        status = convert_again(c, items);
    }
    hdf5_close(items.from_type);
    hdf5_close(items.to_type);
    return status;
}

static h5reader_status convert_again(second_conversion *c, value_pair p) {
    H5T_class_t kind = H5Tget_class(p.from_type);
    if (p.run.count == 0 || kind == H5T_STRING || kind == H5T_REFERENCE ||
        H5Tequal(p.from_type, p.to_type) > 0) {
        return H5READER_OK;
    }
    if (kind == H5T_ARRAY || kind == H5T_VLEN) {
        return convert_items_again(c, p, kind == H5T_ARRAY);
    }
    return kind == H5T_COMPOUND ? convert_fields_again(c, p) : convert_numbers_again(c, p);
}

static h5reader_status check_conversion(const stored_dataset *d, hid_t stored, void *out) {
    size_t bytes = H5Tget_size(stored);
    unsigned char *values = allocate_zeroed(d->info.size, bytes);
    TRY(allocated(values));
    h5reader_status status = outcome(d, H5Aread(d->id, stored, values), false);
    second_conversion c = {.attribute = d};
    c.transfer = guarded_transfer(&c.refused);
    if (status == H5READER_OK) {
        status = convert_again(
            &c, (value_pair){
                    stored, d->memory_type, {values, bytes, out, d->type->bytes, d->info.size}});
    }
    hdf5_close(c.transfer);
    reclaim_values(stored, d->info.size, values);
    free(values);
    return status;
}

/* H5Aread takes no transfer list, and H5Tconvert does not say who owns the pointers that it gives.
 * So H5Aread builds the values, and their numbers are then converted again under a guard. */
h5reader_status read_attribute_values(const stored_dataset *d, void *out) {
    TRY(outcome(d, H5Aread(d->id, d->memory_type, out), false));
    hid_t stored = H5Aget_type(d->id);
    h5reader_status status =
        H5Tequal(stored, d->memory_type) > 0 ? H5READER_OK : check_conversion(d, stored, out);
    hdf5_close(stored);
    return status;
}
