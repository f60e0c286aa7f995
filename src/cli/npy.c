#include "npy.h"

#include "element.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { ALIGNMENT = 64 };

static void write_extents(FILE *stream, const uint64_t *shape, size_t axis_count) {
    for (size_t axis = 0; axis < axis_count; axis++) {
        fprintf(stream, "%" PRIu64 ",", shape[axis]);
    }
}

static void write_array_extents(FILE *stream, const h5reader_type_info *type) {
    for (; type->type_class == H5READER_CLASS_ARRAY; type = type->base) {
        write_extents(stream, type->array_shape, type->array_axis_count);
    }
}

static void write_dtype(FILE *stream, const h5reader_type_info *type);

/* The field that starts first at or after `offset`; member_count if there is none. */
static size_t next_field(const h5reader_type_info *type, size_t offset) {
    size_t found = type->member_count;
    for (size_t i = 0; i < type->member_count; i++) {
        if (type->field_offsets[i] >= offset &&
            (found == type->member_count || type->field_offsets[i] < type->field_offsets[found])) {
            found = i;
        }
    }
    return found;
}

/* Padding is a field without a name. A JSON string is also a Python literal. */
static void write_fields(FILE *stream, const h5reader_type_info *type) {
    fputc('[', stream);
    for (size_t offset = 0; offset < type->native_bytes;) {
        size_t i = next_field(type, offset);
        size_t start = i < type->member_count ? type->field_offsets[i] : type->native_bytes;
        if (start > offset) {
            fprintf(stream, "('', '|V%zu'), ", start - offset);
            offset = start;
            continue;
        }
        fputc('(', stream);
        write_string(stream, FORMAT_JSON, type->member_names[i], strlen(type->member_names[i]));
        fputs(", ", stream);
        write_dtype(stream, type->field_types[i]);
        fputs(", (", stream);
        write_array_extents(stream, type->field_types[i]);
        fputs(")), ", stream);
        offset += type->field_types[i]->native_bytes;
    }
    fputc(']', stream);
}

static bool has_two_members(const h5reader_type_info *type, const char *first, const char *second) {
    return type->member_count == 2 && strcmp(type->member_names[0], first) == 0 &&
           strcmp(type->member_names[1], second) == 0;
}

/* These two are how h5py stores NumPy's booleans and complex numbers. */
static bool is_boolean(const h5reader_type_info *type) {
    return type->native_bytes == 1 && has_two_members(type, "FALSE", "TRUE") &&
           type->enum_values[0] == 0 && type->enum_values[1] == 1;
}

static bool is_complex(const h5reader_type_info *type) {
    bool fits = has_two_members(type, "r", "i") && type->native_bytes >= 2 * sizeof(float);
    for (size_t i = 0; fits && i < 2; i++) {
        const h5reader_type_info *part = type->field_types[i];
        fits = part->type_class == H5READER_CLASS_FLOAT &&
               2 * part->native_bytes == type->native_bytes &&
               type->field_offsets[i] == i * part->native_bytes;
    }
    return fits;
}

static void write_dtype(FILE *stream, const h5reader_type_info *type) {
    char kind = type->type <= H5READER_INT64 ? 'i' : 'u';
    switch (type->type_class) {
    case H5READER_CLASS_ARRAY:
        write_dtype(stream, type->base);
        return;
    case H5READER_CLASS_COMPOUND:
        if (!is_complex(type)) {
            write_fields(stream, type);
            return;
        }
        kind = 'c';
        break;
    case H5READER_CLASS_ENUM:
        if (is_boolean(type)) {
            kind = 'b';
        }
        break;
    case H5READER_CLASS_FLOAT:
        kind = 'f';
        break;
    case H5READER_CLASS_STRING:
        kind = 'S';
        break;
    case H5READER_CLASS_OPAQUE:
        kind = 'V';
        break;
    default:
        break;
    }
    fprintf(stream, "'%c%c%zu'", NATIVE_ORDER, kind, type->native_bytes);
}

void write_npy_header(FILE *stream, const h5reader_type_info *element, const uint64_t *shape,
                      size_t axis_count) {
    char *text = NULL;
    size_t length = 0;
    FILE *header = or_exit(open_memstream(&text, &length));
    fputs("{'descr': ", header);
    write_dtype(header, element);
    fputs(", 'fortran_order': False, 'shape': (", header);
    write_extents(header, shape, axis_count);
    write_array_extents(header, element);
    fputs("), }", header);
    fclose(header);
    or_exit(text);

    /* Version 1, which every reader knows, has a two-byte length and no UTF-8. */
    bool simple = length + ALIGNMENT <= UINT16_MAX;
    for (size_t i = 0; i < length; i++) {
        simple &= (unsigned char)text[i] < 0x80;
    }
    size_t length_bytes = simple ? 2 : 4;
    size_t padded = length + ALIGNMENT - (8 + length_bytes + length) % ALIGNMENT;
    fprintf(stream, "\x93NUMPY%c%c", simple ? 1 : 3, 0);
    for (size_t i = 0; i < length_bytes; i++) {
        fputc((int)(padded >> 8 * i & 0xFF), stream);
    }
    fprintf(stream, "%-*s\n", (int)padded - 1, text);
    free(text);
}
