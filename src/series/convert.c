#include "series/convert.h"

#include "series/builder.h"

#include <h5reader/layer.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} any_number;

static const char *const number_names[] = {"int8",   "int16",  "int32",  "int64",   "uint8",
                                           "uint16", "uint32", "uint64", "float32", "float64"};

static bool is_signed(h5reader_type type) {
    return type <= H5READER_INT64;
}

static bool is_float(h5reader_type type) {
    return type == H5READER_FLOAT32 || type == H5READER_FLOAT64;
}

static any_number load(h5reader_type type, const void *element) {
    any_number number = {.u64 = 0};
    memcpy(&number, element, h5reader_type_size(type));
    return number;
}

uint64_t series_widen(h5reader_type type, const void *element) {
    any_number number = load(type, element);
    switch (h5reader_type_size(type)) {
    case sizeof(uint8_t):
        return is_signed(type) ? (uint64_t)(int8_t)number.u8 : number.u8;
    case sizeof(uint16_t):
        return is_signed(type) ? (uint64_t)(int16_t)number.u16 : number.u16;
    case sizeof(uint32_t):
        return is_signed(type) ? (uint64_t)(int32_t)number.u32 : number.u32;
    default:
        return number.u64;
    }
}

static double real_value(h5reader_type type, const void *element) {
    if (is_float(type)) {
        any_number number = load(type, element);
        return type == H5READER_FLOAT32 ? number.f32 : number.f64;
    }
    uint64_t bits = series_widen(type, element);
    return is_signed(type) ? (double)(int64_t)bits : (double)bits;
}

/* An integer is rounded once, not by way of a double. */
static bool to_float32(h5reader_type from, const void *element, float *out) {
    if (is_float(from)) {
        double real = real_value(from, element);
        *out = (float)real;
        return isfinite(*out) || !isfinite(real);
    }
    uint64_t bits = series_widen(from, element);
    *out = is_signed(from) ? (float)(int64_t)bits : (float)bits;
    return true;
}

static bool to_integer(h5reader_type from, const void *element, h5reader_type to, any_number *out) {
    double real = real_value(from, element);
    uint64_t bits = 0;
    if (!is_float(from)) {
        bits = series_widen(from, element);
    } else if (real >= -0x1p63 && real < 0x1p64 && real == trunc(real)) {
        bits = real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real;
    } else {
        return false;
    }
    switch (h5reader_type_size(to)) {
    case sizeof(uint8_t):
        out->u8 = (uint8_t)bits;
        break;
    case sizeof(uint16_t):
        out->u16 = (uint16_t)bits;
        break;
    case sizeof(uint32_t):
        out->u32 = (uint32_t)bits;
        break;
    default:
        out->u64 = bits;
    }
    return series_widen(to, out) == bits && (real_value(to, out) < 0) == (real < 0);
}

static h5reader_status convert_numbers(const series_form *form, const char *content,
                                       h5reader_type to, char *out) {
    h5reader_type from = (h5reader_type)form->type;
    size_t size = h5reader_type_size(to);
    for (uint64_t i = 0; i < form->size; i++) {
        const char *element = content + i * form->element_bytes;
        any_number number = {.f64 = real_value(from, element)};
        if (to == H5READER_FLOAT32 ? !to_float32(from, element, &number.f32)
                                   : !is_float(to) && !to_integer(from, element, to, &number)) {
            return h5reader_fail(H5READER_ERROR_CONVERSION,
                                 "element %" PRIu64 " is %.17g, which does not fit %s", i,
                                 real_value(from, element), number_names[to]);
        }
        memcpy(out + i * size, &number, size);
    }
    return H5READER_OK;
}

static h5reader_status copy_text(const series_form *form, const char *content, char **out) {
    if (!form->has_text) {
        return h5reader_fail(H5READER_ERROR_CONVERSION, "a value of the enum has no name");
    }
    const char *text = content;
    if (form->type != H5READER_STRING) {
        text += form->size * form->element_bytes;
    }
    for (size_t i = 0; i < form->size; i++, text += strlen(text) + 1) {
        out[i] = strdup(text);
        if (!out[i]) {
            h5reader_free_strings(out, i);
            return series_out_of_memory();
        }
    }
    return H5READER_OK;
}

static h5reader_status check_type(const series_form *form, h5reader_type type) {
    bool numeric = form->type < H5READER_STRING;
    bool textual = form->type == H5READER_STRING || form->type_class == H5READER_CLASS_ENUM;
    if ((unsigned)type > H5READER_NATIVE) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_type", (int)type);
    }
    if (type == H5READER_NATIVE ? form->is_native : type == H5READER_STRING ? textual : numeric) {
        return H5READER_OK;
    }
    if (numeric) {
        return h5reader_fail(H5READER_ERROR_TYPE, "it is held as %s; read it as a number",
                             number_names[form->type]);
    }
    return h5reader_fail(H5READER_ERROR_TYPE, "it can be read only as %s",
                         textual ? "H5READER_STRING" : "H5READER_NATIVE");
}

h5reader_status series_convert(const series_table *table, series_value value, h5reader_type type,
                               void *out, size_t out_bytes) {
    series_form form = series_form_of(table->pool, value);
    const char *content = table->pool + value.content;
    if (form.refusal != H5READER_OK) {
        return h5reader_fail((h5reader_status)form.refusal, "%s", content);
    }
    h5reader_status status = check_type(&form, type);
    if (status != H5READER_OK || form.size == 0) {
        return status;
    }
    if (!out) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the output is NULL");
    }
    uint64_t needed =
        form.size * (type == H5READER_NATIVE ? form.element_bytes : h5reader_type_size(type));
    if (out_bytes < needed) {
        return h5reader_fail(H5READER_ERROR_BUFFER,
                             "its %" PRIu64 " elements need %" PRIu64
                             " bytes, and the output has %zu",
                             form.size, needed, out_bytes);
    }
    if (type == H5READER_NATIVE) {
        memcpy(out, content, (size_t)needed);
        return H5READER_OK;
    }
    return type == H5READER_STRING ? copy_text(&form, content, out)
                                   : convert_numbers(&form, content, type, out);
}
