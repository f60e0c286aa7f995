#include "decode/value_type.h"

#include "base/arithmetic.h"

#include <inttypes.h>

void value_type_free(value_type *t) {
    if (t == NULL) {
        return;
    }
    for (size_t i = 0; i < t->info.member_count; i++) {
        free((void *)t->info.member_names[i]);
        if (t->info.field_types != NULL) {
            value_type_free((value_type *)field_of(t, i));
        }
    }
    value_type_free((value_type *)base_of(t));
    free((void *)t->info.member_names);
    free((void *)t->info.field_types);
    free((void *)t->info.field_offsets);
    free((void *)t->info.enum_values);
    free((void *)t->info.array_shape);
    free(t->source_offsets);
    free(t);
}

static bool is_number(const value_type *t) {
    h5reader_class kind = t->info.type_class;
    return kind == H5READER_CLASS_INTEGER || kind == H5READER_CLASS_FLOAT ||
           kind == H5READER_CLASS_ENUM;
}

h5reader_status check_target(const value_type *t, h5reader_type target) {
    if ((unsigned)target > H5READER_NATIVE) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_type", (int)target);
    }
    h5reader_class kind = t->info.type_class;
    bool is_text = kind == H5READER_CLASS_STRING || kind == H5READER_CLASS_ENUM;
    if (target == H5READER_NATIVE || (target == H5READER_STRING ? is_text : is_number(t))) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_TYPE, "it holds %s values, which cannot be read as %s; read %s%s",
                t->name, type_name(target),
                kind == H5READER_CLASS_COMPOUND ? "one field, or them as " : "them as ",
                type_name(t->info.type));
}

static void *load_pointer(const void *slot) {
    void *pointer = NULL;
    memcpy(&pointer, slot, sizeof pointer);
    return pointer;
}

static void store_pointer(void *slot, const void *pointer) {
    memcpy(slot, &pointer, sizeof pointer);
}

static h5reader_status store_text(void *slot, const char *text, size_t length) {
    char *copy = copy_text(text, length);
    store_pointer(slot, copy);
    return allocated(copy);
}

static h5reader_status enum_to_string(const value_type *t, const void *value, void *slot) {
    int64_t code = (int64_t)load_integer(t->number, value);
    for (size_t i = 0; i < t->info.member_count; i++) {
        if (t->info.enum_values[i] == code) {
            return store_text(slot, t->info.member_names[i], strlen(t->info.member_names[i]));
        }
    }
    return FAIL(H5READER_ERROR_CONVERSION, "the enum has no name for the value %" PRId64, code);
}

/* Up to the first NUL, and without padding. */
static size_t fixed_string_length(const value_type *t, const char *text) {
    size_t length = strnlen(text, t->bytes);
    while (t->padding == PADDED_WITH_SPACES && length > 0 && text[length - 1] == ' ') {
        length--;
    }
    return length;
}

static h5reader_status to_string(const value_type *t, const void *value, void *slot) {
    if (t->info.type_class == H5READER_CLASS_ENUM) {
        return enum_to_string(t, value, slot);
    }
    const char *text = t->info.holds_pointers ? load_pointer(value) : value;
    if (text == NULL) {
        return store_text(slot, "", 0);
    }
    return store_text(slot, text,
                      t->info.holds_pointers ? strlen(text) : fixed_string_length(t, text));
}

static h5reader_status to_native(const value_type *t, value_run run);

static h5reader_status copy_sequence(const value_type *base, const void *from, void *to) {
    sequence source;
    memcpy(&source, from, sizeof source);
    if (source.length == 0) {
        return H5READER_OK;
    }
    sequence copy = {source.length, allocate_zeroed(source.length, base->bytes)};
    TRY(allocated(copy.values));
    memcpy(to, &copy, sizeof copy);
    return to_native(
        base, (value_run){source.values, base->bytes, copy.values, base->bytes, copy.length});
}

static h5reader_status one_to_native(const value_type *t, const unsigned char *from,
                                     unsigned char *to) {
    const value_type *base = base_of(t);
    if (t->info.type_class == H5READER_CLASS_ARRAY) {
        return to_native(
            base, (value_run){from, base->bytes, to, base->info.native_bytes, t->array_length});
    }
    if (t->info.type_class == H5READER_CLASS_SEQUENCE) {
        return copy_sequence(base, from, to);
    }
    const char *text = load_pointer(from);
    return text == NULL ? H5READER_OK : store_text(to, text, strlen(text));
}

static h5reader_status to_native(const value_type *t, value_run run) {
    if (t->verbatim) {
        copy_values(run, t->bytes);
        return H5READER_OK;
    }
    if (is_number(t)) {
        size_t never_fails = 0;
        number_kind kind = t->number.kind == NUMBER_BFLOAT ? NUMBER_FLOAT : t->number.kind;
        number_format native = {kind, t->info.native_bytes, false};
        return convert_numbers(t->number, native, run, &never_fails);
    }
    if (t->info.type_class == H5READER_CLASS_COMPOUND) {
        for (size_t i = 0; i < t->info.member_count; i++) {
            value_run field = run;
            field.from += t->source_offsets[i];
            field.to += t->info.field_offsets[i];
            TRY(to_native(field_of(t, i), field));
        }
        return H5READER_OK;
    }
    for (size_t i = 0; i < run.count; i++) {
        TRY(one_to_native(t, run.from + i * run.from_stride, run.to + i * run.to_stride));
    }
    return H5READER_OK;
}

h5reader_status convert_values(const value_type *t, h5reader_type target, value_run run,
                               size_t *failed) {
    *failed = 0;
    if (target == H5READER_NATIVE) {
        return to_native(t, run);
    }
    if (target != H5READER_STRING) {
        return convert_numbers(t->number, format_of(target), run, failed);
    }
    for (size_t i = 0; i < run.count; i++) {
        *failed = i;
        TRY(to_string(t, run.from + i * run.from_stride, run.to + i * run.to_stride));
    }
    return H5READER_OK;
}

/* Calls `visit` for each variable string or sequence that lies in the values themselves. */
typedef void (*pointer_visitor)(const value_type *t, unsigned char *slot, void *context);

static void visit_pointers(const value_type *t, unsigned char *values, size_t stride, size_t count,
                           pointer_visitor visit, void *context) {
    for (size_t i = 0; t->info.holds_pointers && i < count; i++) {
        unsigned char *value = values + i * stride;
        if (t->info.type_class == H5READER_CLASS_COMPOUND) {
            for (size_t f = 0; f < t->info.member_count; f++) {
                visit_pointers(field_of(t, f), value + t->source_offsets[f], 0, 1, visit, context);
            }
        } else if (t->info.type_class == H5READER_CLASS_ARRAY) {
            visit_pointers(base_of(t), value, base_of(t)->bytes, t->array_length, visit, context);
        } else {
            visit(t, value, context);
        }
    }
}

static void visit_sequence(const value_type *t, sequence s, pointer_visitor visit, void *context) {
    visit_pointers(base_of(t), s.values, base_of(t)->bytes, s.length, visit, context);
}

static void free_slot(const value_type *t, unsigned char *slot, void *context) {
    if (t->info.type_class == H5READER_CLASS_SEQUENCE) {
        sequence s;
        memcpy(&s, slot, sizeof s);
        visit_sequence(t, s, free_slot, context);
        free(s.values);
    } else {
        free(load_pointer(slot));
    }
    memset(slot, 0, t->bytes);
}

void free_native(const value_type *t, unsigned char *values, size_t stride, size_t count) {
    visit_pointers(t, values, stride, count, free_slot, NULL);
}

typedef struct {
    buffer *flat;
    h5reader_status status;
} flattening;

static void flatten_slot(const value_type *t, unsigned char *slot, void *context) {
    flattening *f = context;
    if (f->status != H5READER_OK) {
        return;
    }
    if (t->info.type_class == H5READER_CLASS_SEQUENCE) {
        sequence s;
        memcpy(&s, slot, sizeof s);
        f->status = buffer_append(f->flat, s.values, s.length * base_of(t)->bytes);
        visit_sequence(t, s, flatten_slot, context);
    } else if (load_pointer(slot) != NULL) {
        const char *text = load_pointer(slot);
        f->status = buffer_append(f->flat, text, strlen(text) + 1);
    }
}

h5reader_status flatten_value(const value_type *t, const void *value, buffer *flat) {
    flattening f = {flat, buffer_append(flat, value, t->bytes)};
    visit_pointers(t, (unsigned char *)value, 0, 1, flatten_slot, &f);
    return f.status;
}

static void relink_slot(const value_type *t, unsigned char *slot, void *context) {
    unsigned char **next = context;
    if (t->info.type_class == H5READER_CLASS_SEQUENCE) {
        sequence s;
        memcpy(&s, slot, sizeof s);
        s.values = *next;
        memcpy(slot, &s, sizeof s);
        *next += s.length * base_of(t)->bytes;
        visit_sequence(t, s, relink_slot, context);
    } else if (load_pointer(slot) != NULL) {
        store_pointer(slot, *next);
        *next += strlen((char *)*next) + 1;
    }
}

void relink_value(const value_type *t, unsigned char *flat) {
    unsigned char *next = flat + t->bytes;
    visit_pointers(t, flat, 0, 1, relink_slot, (void *)&next);
}

static bool needs_trimming(const value_type *t) {
    for (size_t i = 0; t->info.field_types != NULL && i < t->info.member_count; i++) {
        if (needs_trimming(field_of(t, i))) {
            return true;
        }
    }
    return base_of(t) != NULL ? needs_trimming(base_of(t)) : t->padding != PADDED_WITH_NULS;
}

static void trim_value(const value_type *t, char *value) {
    if (t->info.type_class == H5READER_CLASS_ARRAY) {
        h5reader_trim_strings(t->info.base, value, t->array_length, 0);
    } else if (t->info.type_class == H5READER_CLASS_SEQUENCE) {
        sequence s;
        memcpy(&s, value, sizeof s);
        h5reader_trim_strings(t->info.base, s.values, s.length, 0);
    } else {
        size_t length = fixed_string_length(t, value);
        memset(value + length, 0, t->bytes - length);
    }
}

void h5reader_trim_strings(const h5reader_type_info *type, void *values, size_t count,
                           size_t stride) {
    const value_type *t = (const value_type *)type;
    if (t == NULL || values == NULL || !needs_trimming(t)) {
        return;
    }
    stride = stride > 0 ? stride : type->native_bytes;
    if (type->type_class == H5READER_CLASS_COMPOUND) {
        for (size_t i = 0; i < type->member_count; i++) {
            h5reader_trim_strings(type->field_types[i], (char *)values + type->field_offsets[i],
                                  count, stride);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        trim_value(t, (char *)values + i * stride);
    }
}

void h5reader_free_strings(char **strings, size_t count) {
    for (size_t i = 0; strings != NULL && i < count; i++) {
        free(strings[i]);
        strings[i] = NULL;
    }
}
