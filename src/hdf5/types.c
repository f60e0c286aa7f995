#include "hdf5/types.h"

#include "base/arithmetic.h"

#include <hdf5.h>
#include <stdio.h>

_Static_assert(sizeof(sequence) == sizeof(hvl_t), "sequence stands for hvl_t");

/* Old-style references are plain addresses; newer ones own resources inside HDF5. */
enum { LARGEST_PLAIN_REFERENCE = 12 };

/* One type in its two forms. `*decodable` is cleared if the source form needs HDF5. */
typedef struct {
    hid_t source, native;
    bool *decodable;
} type_pair;

static h5reader_status translate(type_pair types, value_type **out);

static bool is_plain_float(hid_t type, size_t bytes) {
    size_t sign = 0;
    size_t exponent = 0;
    size_t exponent_bits = 0;
    size_t fraction = 0;
    size_t fraction_bits = 0;
    size_t ieee_exponent_bits = bytes == 2 ? 5 : (bytes == 4 ? 8 : 11);
    return bytes >= 2 &&
           H5Tget_fields(type, &sign, &exponent, &exponent_bits, &fraction, &fraction_bits) >= 0 &&
           exponent_bits == ieee_exponent_bits && sign == 8 * bytes - 1 && fraction == 0 &&
           exponent == fraction_bits && exponent + exponent_bits == sign &&
           H5Tget_ebias(type) == ((size_t)1 << (exponent_bits - 1)) - 1 &&
           H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

static void translate_number(type_pair types, value_type *t) {
    H5T_class_t kind = H5Tget_class(types.source);
    H5T_order_t order = H5Tget_order(types.source);
    size_t bytes = t->bytes;
    t->number =
        (number_format){NUMBER_UNSIGNED, bytes, bytes > 1 && order != H5Tget_order(H5T_NATIVE_INT)};
    bool plain = (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) &&
                 (order == H5T_ORDER_LE || order == H5T_ORDER_BE) &&
                 H5Tget_precision(types.source) == 8 * bytes && H5Tget_offset(types.source) == 0;
    if (kind == H5T_FLOAT) {
        t->number.kind = NUMBER_FLOAT;
        plain = (plain && is_plain_float(types.source, bytes)) ||
                H5Tequal(types.source, H5T_NATIVE_LDOUBLE) > 0;
    } else if (kind == H5T_INTEGER && H5Tget_sign(types.source) == H5T_SGN_2) {
        t->number.kind = NUMBER_SIGNED;
    }
    *types.decodable &= plain;
    if (plain) {
        t->info.type_class = kind == H5T_FLOAT ? H5READER_CLASS_FLOAT : H5READER_CLASS_INTEGER;
        t->info.type = natural_type(t->number);
        t->verbatim = !t->number.swapped && bytes == t->info.native_bytes;
    }
}

static h5reader_status name_members(hid_t type, value_type *t) {
    int count = H5Tget_nmembers(type);
    char **names = allocate_zeroed(count > 0 ? (size_t)count : 0, sizeof *names);
    TRY(allocated((void *)names));
    t->info.member_names = (const char *const *)names;
    t->info.member_count = count > 0 ? (size_t)count : 0;
    for (unsigned i = 0; i < t->info.member_count; i++) {
        char *name = H5Tget_member_name(type, i);
        if (name == NULL) {
            return hdf5_fail(H5READER_ERROR_FORMAT, "its type is damaged");
        }
        names[i] = copy_text(name, strlen(name));
        H5free_memory(name);
        TRY(allocated(names[i]));
    }
    return H5READER_OK;
}

static h5reader_status translate_enum(type_pair types, value_type *t) {
    type_pair base = {H5Tget_super(types.source), H5I_INVALID_HID, types.decodable};
    translate_number(base, t);
    hdf5_close(base.source);
    t->info.type_class = H5READER_CLASS_ENUM;
    if (!*types.decodable) {
        return H5READER_OK;
    }
    TRY(name_members(types.source, t));
    int64_t *values = allocate(t->info.member_count, sizeof *values);
    TRY(allocated(values));
    t->info.enum_values = values;
    for (unsigned i = 0; i < t->info.member_count; i++) {
        uint64_t stored = 0;
        H5Tget_member_value(types.source, i, &stored);
        values[i] = (int64_t)load_integer(t->number, &stored);
    }
    return H5READER_OK;
}

static h5reader_status translate_and_close(type_pair types, value_type **out) {
    h5reader_status status = translate(types, out);
    hdf5_close(types.source);
    hdf5_close(types.native);
    return status;
}

static h5reader_status translate_compound(type_pair types, value_type *t) {
    t->info.type_class = H5READER_CLASS_COMPOUND;
    TRY(name_members(types.native, t));
    size_t count = t->info.member_count;
    value_type **fields = allocate_zeroed(count, sizeof(value_type *));
    size_t *offsets = allocate(count, sizeof *offsets);
    t->source_offsets = allocate(count, sizeof *offsets);
    t->info.field_types = (const h5reader_type_info *const *)fields;
    t->info.field_offsets = offsets;
    if (fields == NULL || offsets == NULL || t->source_offsets == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    t->verbatim = t->bytes == t->info.native_bytes;
    for (unsigned i = 0; i < count; i++) {
        unsigned source = (unsigned)H5Tget_member_index(types.source, t->info.member_names[i]);
        offsets[i] = H5Tget_member_offset(types.native, i);
        t->source_offsets[i] = H5Tget_member_offset(types.source, source);
        TRY(translate_and_close((type_pair){H5Tget_member_type(types.source, source),
                                            H5Tget_member_type(types.native, i), types.decodable},
                                &fields[i]));
        if (saturating_sum(t->source_offsets[i], fields[i]->bytes) > t->bytes) {
            return FAIL(H5READER_ERROR_FORMAT, "its type is damaged: a field lies outside it");
        }
        t->verbatim &= fields[i]->verbatim && offsets[i] == t->source_offsets[i];
        t->info.holds_pointers |= fields[i]->info.holds_pointers;
    }
    return H5READER_OK;
}

static h5reader_status translate_base(type_pair types, value_type *t) {
    value_type *base = NULL;
    h5reader_status status = translate_and_close(
        (type_pair){H5Tget_super(types.source), H5Tget_super(types.native), types.decodable},
        &base);
    t->info.base = (const h5reader_type_info *)base;
    return status;
}

static h5reader_status translate_array(type_pair types, value_type *t) {
    hsize_t shape[H5S_MAX_RANK];
    int axes = H5Tget_array_dims2(types.source, shape);
    t->info.type_class = H5READER_CLASS_ARRAY;
    t->info.array_axis_count = axes > 0 ? (size_t)axes : 0;
    uint64_t *own_shape = allocate(t->info.array_axis_count, sizeof *own_shape);
    TRY(allocated(own_shape));
    t->info.array_shape = own_shape;
    t->array_length = 1;
    for (size_t k = 0; k < t->info.array_axis_count; k++) {
        own_shape[k] = shape[k];
        t->array_length = saturating_product(t->array_length, shape[k]);
    }
    TRY(translate_base(types, t));
    t->verbatim = base_of(t)->verbatim;
    t->info.holds_pointers = base_of(t)->info.holds_pointers;
    return saturating_product(t->array_length, base_of(t)->bytes) == t->bytes
               ? H5READER_OK
               : FAIL(H5READER_ERROR_FORMAT, "its type is damaged: an array of the wrong size");
}

static h5reader_status translate_class(type_pair types, value_type *t) {
    switch (H5Tget_class(types.source)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
    case H5T_FLOAT:
        translate_number(types, t);
        return H5READER_OK;
    case H5T_ENUM:
        return translate_enum(types, t);
    case H5T_COMPOUND:
        return translate_compound(types, t);
    case H5T_ARRAY:
        return translate_array(types, t);
    case H5T_VLEN:
        t->info.type_class = H5READER_CLASS_SEQUENCE;
        t->info.holds_pointers = true;
        return translate_base(types, t);
    case H5T_STRING:
        t->info.type_class = H5READER_CLASS_STRING;
        t->info.type = H5READER_STRING;
        t->info.holds_pointers = H5Tis_variable_str(types.source) > 0;
        t->verbatim = !t->info.holds_pointers;
        t->space_padded = t->verbatim && H5Tget_strpad(types.source) == H5T_STR_SPACEPAD;
        return H5READER_OK;
    case H5T_REFERENCE:
        t->verbatim = true;
        return t->bytes <= LARGEST_PLAIN_REFERENCE
                   ? H5READER_OK
                   : FAIL(H5READER_ERROR_UNSUPPORTED,
                          "its H5T_STD_REF references have no meaning outside HDF5");
    default:
        t->verbatim = true;
        *types.decodable &= H5Tequal(types.source, types.native) > 0;
        return H5READER_OK;
    }
}

static void name_type(hid_t type, value_type *t) {
    static const char *const classes[] = {"",         "",      "string",   "enum",
                                          "compound", "array", "sequence", "opaque"};
    static const char *const numbers[] = {"int", "uint", "float"};
    h5reader_class kind = t->info.type_class;
    if (kind == H5READER_CLASS_INTEGER || kind == H5READER_CLASS_FLOAT) {
        size_t bytes = H5Tget_size(type);
        (void)snprintf(t->name, sizeof t->name, "%s%zu%s", numbers[t->number.kind], 8 * bytes,
                       bytes > 1 && H5Tget_order(type) == H5T_ORDER_BE ? " big-endian" : "");
    } else if (kind == H5READER_CLASS_OPAQUE || (kind == H5READER_CLASS_STRING && t->verbatim)) {
        (void)snprintf(t->name, sizeof t->name, "%s[%zu]", classes[kind], t->bytes);
    } else {
        (void)snprintf(t->name, sizeof t->name, "%s", classes[kind]);
    }
    t->info.name = t->name;
}

static h5reader_status translate(type_pair types, value_type **out) {
    value_type *t = allocate_zeroed(1, sizeof *t);
    TRY(allocated(t));
    *out = t;
    t->info.type_class = H5READER_CLASS_OPAQUE;
    t->info.type = H5READER_NATIVE;
    t->bytes = H5Tget_size(types.source);
    t->info.native_bytes = H5Tget_size(types.native);
    if (t->bytes == 0 || t->info.native_bytes == 0) {
        return FAIL(H5READER_ERROR_FORMAT, "its type is damaged: it has no size");
    }
    TRY(translate_class(types, t));
    name_type(types.source, t);
    return H5READER_OK;
}

h5reader_status translate_type(h5reader_hid stored, bool *as_stored, value_type **type,
                               h5reader_hid *memory_type) {
    hid_t native = H5Tget_native_type(stored, H5T_DIR_DEFAULT);
    if (native < 0) {
        return hdf5_fail(H5READER_ERROR_UNSUPPORTED, "its type has no native form");
    }
    *memory_type = native;
    if (*as_stored) {
        TRY(translate((type_pair){stored, native, as_stored}, type));
        *as_stored &= !(*type)->info.holds_pointers && H5Tdetect_class(stored, H5T_REFERENCE) == 0;
    }
    if (*as_stored) {
        *memory_type = H5Tcopy(stored);
        H5Tclose(native);
        return H5READER_OK;
    }
    bool decodable = true;
    value_type_free(*type);
    *type = NULL;
    TRY(translate((type_pair){native, native, &decodable}, type));
    name_type(stored, *type);
    return decodable ? H5READER_OK
                     : FAIL(H5READER_ERROR_UNSUPPORTED, "its native number format is unknown here");
}

void reclaim_values(h5reader_hid memory_type, uint64_t count, void *values) {
    hsize_t length = count;
    hid_t space = H5Screate_simple(1, &length, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(memory_type, space, H5P_DEFAULT, values);
#else
    H5Dvlen_reclaim(memory_type, space, H5P_DEFAULT, values);
#endif
    hdf5_close(space);
}
