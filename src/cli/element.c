#include "element.h"

#include "base/arithmetic.h"
#include "decode/numbers.h"
#include "report.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char cell_delimiter(output_format format) {
    return format == FORMAT_TEXT ? '\t' : ',';
}

static ssize_t double_quotes(void *stream, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') {
            fputc('"', stream);
        }
        fputc(text[i], stream);
    }
    return (ssize_t)length;
}

static void write_csv_text(FILE *stream, const char *text, size_t length) {
    fputc('"', stream);
    if (length > 0 && *text && strchr("=+-@\t\r", *text)) {
        fputc('\'', stream); /* or a spreadsheet would run it as a formula */
    }
    double_quotes(stream, text, length);
    fputc('"', stream);
}

void write_string(FILE *stream, output_format format, const char *text, size_t length) {
    if (format == FORMAT_TEXT) {
        write_escaped(stream, text, length);
    } else if (format == FORMAT_CSV) {
        write_csv_text(stream, text, length);
    } else {
        json_t *string = json_text_of_length(text, length);
        json_dumpf(string, stream, JSON_ENCODE_ANY);
        json_decref(string);
    }
}

void write_field_names(FILE *stream, const h5reader_type_info *type) {
    for (size_t i = 0; i < type->member_count; i++) {
        write_csv_text(stream, type->member_names[i], strlen(type->member_names[i]));
        fputc(i + 1 < type->member_count ? ',' : '\n', stream);
    }
}

typedef union {
    long double wide;
    const char *string;
    struct {
        size_t length;
        const char *values;
    } sequence;
} scalar;

static scalar load(const h5reader_type_info *type, const char *bytes) {
    scalar value = {.wide = 0};
    memcpy(&value, bytes, type->native_bytes < sizeof value ? type->native_bytes : sizeof value);
    return value;
}

/* An enum is written by name where its value has one. */
static void write_integer(FILE *stream, output_format format, const h5reader_type_info *type,
                          const char *bytes) {
    number_format stored = {type->type <= H5READER_INT64 ? NUMBER_SIGNED : NUMBER_UNSIGNED,
                            smaller(type->native_bytes, sizeof(uint64_t)), false};
    uint64_t value = load_integer(stored, bytes);
    for (size_t i = 0; i < type->member_count; i++) {
        if ((uint64_t)type->enum_values[i] == value) {
            write_string(stream, format, type->member_names[i], strlen(type->member_names[i]));
            return;
        }
    }
    if (type->type <= H5READER_INT64) {
        fprintf(stream, "%" PRId64, (int64_t)value);
    } else {
        fprintf(stream, "%" PRIu64, value);
    }
}

/* As few digits as read back to the same number. */
static void print_float(char *text, size_t size, double value, bool single) {
    int most = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= most; digits++) {
        snprintf(text, size, "%.*g", digits, value);
        if (digits == most || (single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) {
            return;
        }
    }
}

static void write_float(FILE *stream, output_format format, const h5reader_type_info *type,
                        const char *bytes) {
    char text[64];
    if (type->native_bytes > sizeof(double)) {
        snprintf(text, sizeof text, "%.*Lg", LDBL_DECIMAL_DIG, load(type, bytes).wide);
    } else {
        double value = 0;
        value_run run = {(const unsigned char *)bytes, type->native_bytes, (unsigned char *)&value,
                         sizeof value, 1};
        convert_numbers((number_format){NUMBER_FLOAT, type->native_bytes, false},
                        format_of(H5READER_FLOAT64), run, &(size_t){0});
        print_float(text, sizeof text, value, type->native_bytes < sizeof value);
    }
    /* JSON has no numbers for nan and inf. */
    bool quoted = format == FORMAT_JSON && strchr(text, 'n');
    fprintf(stream, quoted ? "\"%s\"" : "%s", strcmp(text, "-nan") == 0 ? "nan" : text);
}

static void write_stored_string(FILE *stream, output_format format, const h5reader_type_info *type,
                                const char *bytes) {
    if (!type->holds_pointers) {
        size_t length = type->native_bytes;
        while (length > 0 && bytes[length - 1] == '\0') {
            length--;
        }
        write_string(stream, format, bytes, length);
        return;
    }
    const char *text = load(type, bytes).string;
    write_string(stream, format, text ? text : "", text ? strlen(text) : 0);
}

static void write_hexadecimal(FILE *stream, output_format format, const char *bytes, size_t size) {
    const char *quote = format == FORMAT_TEXT ? "" : "\"";
    fprintf(stream, "%s0x", quote);
    for (size_t i = 0; i < size; i++) {
        fprintf(stream, "%02x", (unsigned char)bytes[i]);
    }
    fputs(quote, stream);
}

static void write_json_array(FILE *stream, const h5reader_type_info *base, const char *bytes,
                             const uint64_t *shape, size_t axis_count) {
    if (axis_count == 0) {
        write_element(stream, FORMAT_JSON, base, bytes);
        return;
    }
    size_t stride = base->native_bytes;
    for (size_t axis = 1; axis < axis_count; axis++) {
        stride *= shape[axis];
    }
    fputc('[', stream);
    for (uint64_t i = 0; i < shape[0]; i++) {
        fputs(i ? "," : "", stream);
        write_json_array(stream, base, bytes + i * stride, shape + 1, axis_count - 1);
    }
    fputc(']', stream);
}

static void write_json_container(FILE *stream, const h5reader_type_info *type, const char *bytes) {
    if (type->type_class == H5READER_CLASS_ARRAY) {
        write_json_array(stream, type->base, bytes, type->array_shape, type->array_axis_count);
    } else if (type->type_class == H5READER_CLASS_SEQUENCE) {
        scalar value = load(type, bytes);
        uint64_t length = value.sequence.length;
        write_json_array(stream, type->base, value.sequence.values, &length, 1);
    } else {
        fputc('{', stream);
        for (size_t i = 0; i < type->member_count; i++) {
            fputs(i ? "," : "", stream);
            write_string(stream, FORMAT_JSON, type->member_names[i], strlen(type->member_names[i]));
            fputc(':', stream);
            write_element(stream, FORMAT_JSON, type->field_types[i],
                          bytes + type->field_offsets[i]);
        }
        fputc('}', stream);
    }
}

static void write_container(FILE *stream, output_format format, const h5reader_type_info *type,
                            const char *bytes) {
    if (format != FORMAT_CSV) {
        write_json_container(stream, type, bytes);
        return;
    }
    FILE *cell = or_exit(fopencookie(stream, "w", (cookie_io_functions_t){.write = double_quotes}));
    fputc('"', stream);
    write_json_container(cell, type, bytes);
    fclose(cell);
    fputc('"', stream);
}

static void write_cell(FILE *stream, output_format format, const h5reader_type_info *type,
                       const char *bytes) {
    switch (type->type_class) {
    case H5READER_CLASS_INTEGER:
    case H5READER_CLASS_ENUM:
        write_integer(stream, format, type, bytes);
        break;
    case H5READER_CLASS_FLOAT:
        write_float(stream, format, type, bytes);
        break;
    case H5READER_CLASS_STRING:
        write_stored_string(stream, format, type, bytes);
        break;
    case H5READER_CLASS_OPAQUE:
        write_hexadecimal(stream, format, bytes, type->native_bytes);
        break;
    default:
        write_container(stream, format, type, bytes);
    }
}

void write_element(FILE *stream, output_format format, const h5reader_type_info *type,
                   const char *bytes) {
    if (type->type_class != H5READER_CLASS_COMPOUND || format == FORMAT_JSON) {
        write_cell(stream, format, type, bytes);
        return;
    }
    for (size_t i = 0; i < type->member_count; i++) {
        if (i > 0) {
            fputc(cell_delimiter(format), stream);
        }
        write_cell(stream, format, type->field_types[i], bytes + type->field_offsets[i]);
    }
}
