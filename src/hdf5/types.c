#include "hdf5/types.h"

#include "base/arithmetic.h"
#include "hdf5/native_type.h"
#include "hdf5/references.h"

#include <hdf5.h>
#include <stdio.h>

_Static_assert(sizeof(sequence) == sizeof(hvl_t), "sequence stands for hvl_t");

/* One type in its forms. The source form is one of the other two; `*decodable` is cleared if only
 * HDF5 can convert it. */
typedef struct {
    hid_t stored, source, native;
    bool *decodable;
} type_forms;

static h5reader_status translate(type_forms types, value_type **out);

static type_forms base_forms(type_forms types) {
    return (type_forms){H5Tget_super(types.stored), H5Tget_super(types.source),
                        H5Tget_super(types.native), types.decodable};
}

static void translate_number(type_forms types, value_type *t) {
    H5T_class_t kind = H5Tget_class(types.source);
    H5T_order_t order = H5Tget_order(types.source);
    size_t bytes = t->bytes;
    t->number =
        (number_format){NUMBER_UNSIGNED, bytes, bytes > 1 && order != H5Tget_order(H5T_NATIVE_INT)};
    bool plain = (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) &&
                 (order == H5T_ORDER_LE || order == H5T_ORDER_BE) &&
                 H5Tget_precision(types.source) == 8 * bytes && H5Tget_offset(types.source) == 0;
    if (kind == H5T_FLOAT) {
        t->number.kind = is_bfloat16(types.source) ? NUMBER_BFLOAT : NUMBER_FLOAT;
        plain = t->number.kind == NUMBER_BFLOAT || is_ordinary_float(types.source);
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

static h5reader_status translate_enum(type_forms types, value_type *t) {
    type_forms base = {.source = H5Tget_super(types.source), .decodable = types.decodable};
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

static h5reader_status translate_and_close(type_forms types, value_type **out) {
    h5reader_status status = translate(types, out);
    hdf5_close(types.stored);
    hdf5_close(types.source);
    hdf5_close(types.native);
    return status;
}

static h5reader_status allocate_fields(value_type *t) {
    size_t count = t->info.member_count;
    t->info.type_class = H5READER_CLASS_COMPOUND;
    t->info.field_types = allocate_zeroed(count, sizeof(value_type *));
    t->info.field_offsets = allocate(count, sizeof(size_t));
    t->source_offsets = allocate(count, sizeof(size_t));
    t->verbatim = t->bytes == t->info.native_bytes;
    return t->info.field_types == NULL || t->info.field_offsets == NULL || t->source_offsets == NULL
               ? H5READER_ERROR_MEMORY
               : H5READER_OK;
}

/* Closes the field's types. */
static h5reader_status translate_field(type_forms types, value_type *t, size_t index,
                                       size_t source_offset, size_t native_offset) {
    value_type **field = (value_type **)&t->info.field_types[index];
    ((size_t *)t->info.field_offsets)[index] = native_offset;
    t->source_offsets[index] = source_offset;
    TRY(translate_and_close(types, field));
    if (saturating_sum(source_offset, (*field)->bytes) > t->bytes) {
        return FAIL(H5READER_ERROR_FORMAT, "its type is damaged: a field lies outside it");
    }
    t->verbatim &= (*field)->verbatim && native_offset == source_offset;
    t->info.holds_pointers |= (*field)->info.holds_pointers;
    return H5READER_OK;
}

static h5reader_status translate_compound(type_forms types, value_type *t) {
    TRY(name_members(types.native, t));
    TRY(allocate_fields(t));
    for (unsigned i = 0; i < t->info.member_count; i++) {
        unsigned stored = (unsigned)H5Tget_member_index(types.stored, t->info.member_names[i]);
        unsigned source = (unsigned)H5Tget_member_index(types.source, t->info.member_names[i]);
        type_forms field = {H5Tget_member_type(types.stored, stored),
                            H5Tget_member_type(types.source, source),
                            H5Tget_member_type(types.native, i), types.decodable};
        TRY(translate_field(field, t, i, H5Tget_member_offset(types.source, source),
                            H5Tget_member_offset(types.native, i)));
    }
    return H5READER_OK;
}

/* Described as the compound in which h5py has always stored complex numbers. */
static h5reader_status translate_complex(type_forms types, value_type *t) {
    char **names = allocate_zeroed(2, sizeof *names);
    TRY(allocated((void *)names));
    t->info.member_names = (const char *const *)names;
    t->info.member_count = 2;
    TRY(allocate_fields(t));
    for (size_t i = 0; i < 2; i++) {
        names[i] = copy_text(i == 0 ? "r" : "i", 1);
        TRY(allocated(names[i]));
        TRY(translate_field(base_forms(types), t, i, i * t->bytes / 2,
                            i * t->info.native_bytes / 2));
    }
    return H5READER_OK;
}

static h5reader_status translate_base(type_forms types, value_type *t) {
    value_type *base = NULL;
    h5reader_status status = translate_and_close(base_forms(types), &base);
    t->info.base = (const h5reader_type_info *)base;
    return status;
}

static h5reader_status translate_array(type_forms types, value_type *t) {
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

static string_padding padding_of(hid_t string) {
    H5T_str_t padding = H5Tget_strpad(string);
    if (padding == H5T_STR_SPACEPAD) {
        return PADDED_WITH_SPACES;
    }
    return padding == H5T_STR_NULLTERM ? PADDED_WITH_ANYTHING : PADDED_WITH_NULS;
}

static h5reader_status translate_class(type_forms types, value_type *t) {
    if (is_complex(types.source)) {
        return translate_complex(types, t);
    }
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
        t->padding = t->verbatim ? padding_of(types.source) : PADDED_WITH_NULS;
        return H5READER_OK;
    case H5T_REFERENCE:
        t->verbatim = true;
        return H5READER_OK;
    default:
        t->verbatim = true;
        *types.decodable &= H5Tequal(types.source, types.native) > 0;
        return H5READER_OK;
    }
}

static void name_number(hid_t type, value_type *t) {
    static const char *const kinds[] = {"int", "uint", "float", "bfloat"};
    size_t bits = 8 * H5Tget_size(type);
    bool is_odd = t->info.type_class == H5READER_CLASS_FLOAT && !is_ordinary_float(type);
    bool is_bfloat = is_odd && is_bfloat16(type);
    char layout[32] = "";
    if (is_odd && !is_bfloat) {
        (void)snprintf(layout, sizeof layout, " (%zu-bit exponent)", exponent_bits_of(type));
    }
    (void)snprintf(t->name, sizeof t->name, "%s%zu%s%s",
                   kinds[is_bfloat ? NUMBER_BFLOAT : t->number.kind], bits, layout,
                   bits > 8 && H5Tget_order(type) == H5T_ORDER_BE ? " big-endian" : "");
}

static void name_type(hid_t type, value_type *t) {
    static const char *const classes[] = {"",         "",      "string",   "enum",
                                          "compound", "array", "sequence", "opaque"};
    h5reader_class kind = t->info.type_class;
    if (kind == H5READER_CLASS_INTEGER || kind == H5READER_CLASS_FLOAT) {
        name_number(type, t);
    } else if (is_new_reference(type) || H5Tequal(type, H5T_STD_REF_OBJ) > 0) {
        (void)snprintf(t->name, sizeof t->name, "reference");
    } else if (is_complex(type)) {
        (void)snprintf(t->name, sizeof t->name, "complex%zu%s", 8 * H5Tget_size(type),
                       H5Tget_order(type) == H5T_ORDER_BE ? " big-endian" : "");
    } else if (kind == H5READER_CLASS_OPAQUE || (kind == H5READER_CLASS_STRING && t->verbatim)) {
        (void)snprintf(t->name, sizeof t->name, "%s[%zu]", classes[kind], t->bytes);
    } else {
        (void)snprintf(t->name, sizeof t->name, "%s", classes[kind]);
    }
    t->info.name = t->name;
}

static h5reader_status translate(type_forms types, value_type **out) {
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
    name_type(types.stored, t);
    return H5READER_OK;
}

h5reader_status translate_stored_type(h5reader_hid stored, h5reader_hid native, value_type **type) {
    bool decodable = H5Tdetect_class(stored, H5T_REFERENCE) == 0;
    h5reader_status status =
        decodable ? translate((type_forms){stored, stored, native, &decodable}, type) : H5READER_OK;
    if (status != H5READER_OK || !decodable) {
        value_type_free(*type);
        *type = NULL;
    }
    return status;
}

h5reader_status translate_type(h5reader_hid stored, bool *as_stored, value_type **type,
                               h5reader_hid *memory_type) {
    hid_t native = native_type_of(stored);
    if (native < 0) {
        return hdf5_fail(H5READER_ERROR_UNSUPPORTED, "its type has no native form");
    }
    *memory_type = native;
    if (*as_stored) {
        TRY(translate_stored_type(stored, native, type));
    }
    *as_stored = *type != NULL && !(*type)->info.holds_pointers;
    if (*as_stored) {
        *memory_type = H5Tcopy(stored);
        H5Tclose(native);
        return H5READER_OK;
    }
    bool decodable = true;
    value_type_free(*type);
    *type = NULL;
    TRY(translate((type_forms){stored, native, native, &decodable}, type));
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
