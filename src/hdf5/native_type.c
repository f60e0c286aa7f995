#include "hdf5/native_type.h"

#include "hdf5/references.h"

#include <float.h>
#include <hdf5.h>

typedef struct {
    size_t sign, exponent, exponent_bits, fraction, fraction_bits;
} float_fields;

static float_fields fields_of(hid_t type) {
    float_fields f = {0};
    H5Tget_fields(type, &f.sign, &f.exponent, &f.exponent_bits, &f.fraction, &f.fraction_bits);
    return f;
}

size_t exponent_bits_of(h5reader_hid float_type) {
    return fields_of(float_type).exponent_bits;
}

static bool has_ieee_layout(hid_t type, size_t exponent_bits) {
    float_fields f = fields_of(type);
    return f.exponent_bits == exponent_bits && f.sign == 8 * H5Tget_size(type) - 1 &&
           f.fraction == 0 && f.exponent == f.fraction_bits &&
           f.exponent + exponent_bits == f.sign &&
           H5Tget_ebias(type) == ((size_t)1 << (exponent_bits - 1)) - 1 &&
           H5Tget_norm(type) == H5T_NORM_IMPLIED && H5Tget_order(type) != H5T_ORDER_VAX;
}

bool is_ordinary_float(h5reader_hid type) {
    switch (H5Tget_size(type)) {
    case 2:
        return has_ieee_layout(type, 5);
    case 4:
        return has_ieee_layout(type, 8);
    case 8:
        return has_ieee_layout(type, 11);
    default:
        return H5Tequal(type, H5T_NATIVE_LDOUBLE) > 0;
    }
}

bool is_bfloat16(h5reader_hid type) {
    return H5Tget_size(type) == 2 && has_ieee_layout(type, 8);
}

bool is_complex(h5reader_hid type) {
#if H5_VERSION_GE(2, 0, 0)
    return H5Tget_class(type) == H5T_COMPLEX;
#else
    (void)type;
    return false;
#endif
}

/* The limits are those of <float.h>, whose exponents are one more than IEEE's. */
static bool fits_float(hid_t type, int digits, int least_exponent, int most_exponent) {
    float_fields f = fields_of(type);
    if (f.exponent_bits >= 32 || f.fraction_bits >= (size_t)digits) {
        return false;
    }
    int64_t bias = (int64_t)(H5Tget_ebias(type) & UINT32_MAX);
    int64_t largest = ((int64_t)1 << f.exponent_bits) - 2 - bias;
    return largest < most_exponent && 2 - bias >= least_exponent;
}

static hid_t wide_enough_float(hid_t type) {
    if (fits_float(type, FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP)) {
        return H5Tcopy(H5T_NATIVE_FLOAT);
    }
    bool fits_double = fits_float(type, DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP);
    return H5Tcopy(fits_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_LDOUBLE);
}

static hid_t substitute(hid_t type);

static hid_t substitute_and_close(hid_t type) {
    hid_t result = substitute(type);
    hdf5_close(type);
    return result;
}

/* The fields are packed; H5Tget_native_type aligns them afterwards. */
static hid_t substitute_fields(hid_t type) {
    hid_t result = H5Tcreate(H5T_COMPOUND, 1);
    size_t offset = 0;
    for (int i = 0; result >= 0 && i < H5Tget_nmembers(type); i++) {
        hid_t field = substitute_and_close(H5Tget_member_type(type, (unsigned)i));
        char *name = H5Tget_member_name(type, (unsigned)i);
        size_t end = offset + H5Tget_size(field);
        if (H5Tset_size(result, end) < 0 || H5Tinsert(result, name, offset, field) < 0) {
            hdf5_close(result);
            result = H5I_INVALID_HID;
        }
        offset = end;
        H5free_memory(name);
        hdf5_close(field);
    }
    return result;
}

/* An array, a sequence or a complex number like `type`, but of `base`, which it closes. */
static hid_t with_base(hid_t type, hid_t base) {
    hid_t result = H5I_INVALID_HID;
    if (H5Tget_class(type) == H5T_ARRAY) {
        hsize_t shape[H5S_MAX_RANK];
        int axes = H5Tget_array_dims2(type, shape);
        result = H5Tarray_create2(base, (unsigned)axes, shape);
    } else if (H5Tget_class(type) == H5T_VLEN) {
        result = H5Tvlen_create(base);
    }
#if H5_VERSION_GE(2, 0, 0)
    if (is_complex(type)) {
        result = H5Tcomplex_create(base);
    }
#endif
    hdf5_close(base);
    return result;
}

static bool needs_substitute(hid_t type);

static bool check_and_close(hid_t type) {
    bool found = needs_substitute(type);
    hdf5_close(type);
    return found;
}

static bool needs_substitute(hid_t type) {
    H5T_class_t kind = H5Tget_class(type);
    for (int i = 0; kind == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        if (check_and_close(H5Tget_member_type(type, (unsigned)i))) {
            return true;
        }
    }
    if (kind == H5T_ARRAY || kind == H5T_VLEN || is_complex(type)) {
        return check_and_close(H5Tget_super(type));
    }
    return kind == H5T_FLOAT ? !is_ordinary_float(type)
                             : kind == H5T_TIME || is_new_reference(type);
}

/* A copy of the type, in which a native float stands for each float of an odd layout, an
 * address for each new reference, and plain bytes for each time. */
static hid_t substitute(hid_t type) {
    if (!needs_substitute(type)) {
        return H5Tcopy(type);
    }
    if (is_new_reference(type)) {
        return new_reference_memory_type();
    }
    if (H5Tget_class(type) == H5T_FLOAT) {
        return wide_enough_float(type);
    }
    if (H5Tget_class(type) == H5T_TIME) {
        return H5Tcreate(H5T_OPAQUE, H5Tget_size(type));
    }
    return H5Tget_class(type) == H5T_COMPOUND
               ? substitute_fields(type)
               : with_base(type, substitute_and_close(H5Tget_super(type)));
}

/* HDF5's time class has no native form and converts to nothing, so it is held as it is stored. This
 * puts it back in the place that H5Tget_native_type chose for its substitute. Closes both types. */
static hid_t restore_times(hid_t stored, hid_t native) {
    H5T_class_t kind = H5Tget_class(stored);
    hid_t result = H5I_INVALID_HID;
    if (kind == H5T_TIME || H5Tdetect_class(stored, H5T_TIME) <= 0) {
        result = H5Tcopy(kind == H5T_TIME ? stored : native);
    } else if (kind != H5T_COMPOUND) {
        result = with_base(native, restore_times(H5Tget_super(stored), H5Tget_super(native)));
    } else {
        result = H5Tcreate(H5T_COMPOUND, H5Tget_size(native));
        for (unsigned i = 0; result >= 0 && (int)i < H5Tget_nmembers(native); i++) {
            char *name = H5Tget_member_name(native, i);
            hid_t field = restore_times(
                H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, name)),
                H5Tget_member_type(native, i));
            if (H5Tinsert(result, name, H5Tget_member_offset(native, i), field) < 0) {
                hdf5_close(result);
                result = H5I_INVALID_HID;
            }
            H5free_memory(name);
            hdf5_close(field);
        }
    }
    hdf5_close(stored);
    hdf5_close(native);
    return result;
}

h5reader_hid native_type_of(h5reader_hid stored) {
    if (!needs_substitute(stored)) {
        return H5Tget_native_type(stored, H5T_DIR_DEFAULT);
    }
    hid_t result = substitute(stored);
    hid_t native = H5Tget_native_type(result, H5T_DIR_DEFAULT);
    hdf5_close(result);
    return native < 0 ? native : restore_times(H5Tcopy(stored), native);
}
