#include "report.h"

#include "ranks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 8 };

void *or_exit(void *allocated) {
    if (!allocated) {
        fputs("h5reader: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocated;
}

void *allocate_or_exit(size_t size) {
    return or_exit(malloc(size));
}

h5reader_status flush_stream(FILE *stream, const char *name) {
    if (fflush(stream) != 0 || ferror(stream)) {
        return h5reader_fail(H5READER_ERROR_IO, "cannot write %s: %s", name, strerror(errno));
    }
    return H5READER_OK;
}

void print_note(const char *format, ...) {
    if (this_rank() > 0) {
        return;
    }
    va_list values;
    va_start(values, format);
    fputs("h5reader: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
}

void write_escaped(FILE *stream, const char *text, size_t length) {
    static const char special[] = "\\\t\n\r";
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        const char *found = memchr(special, byte, sizeof special - 1);
        if (found) {
            fprintf(stream, "\\%c", "\\tnr"[found - special]);
        } else if (byte < ' ' || byte == 0x7F) {
            fprintf(stream, "\\x%02x", byte);
        } else {
            fputc(byte, stream);
        }
    }
}

json_t *json_text_of_length(const char *text, size_t length) {
    json_t *string = json_stringn(text, length);
    if (string) {
        return string;
    }
    char *utf8 = allocate_or_exit(2 * length + 1);
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte >= 0x80) {
            utf8[used++] = (char)(0xC0 | byte >> 6);
            byte &= 0xBF;
        }
        utf8[used++] = (char)byte;
    }
    string = json_stringn(utf8, used);
    free(utf8);
    return string;
}

json_t *json_text(const char *text) {
    return text ? json_text_of_length(text, strlen(text)) : json_null();
}

json_t *json_count(uint64_t count) {
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *json_shape(const uint64_t *shape, size_t axis_count) {
    json_t *extents = json_array();
    for (size_t axis = 0; axis < axis_count; axis++) {
        json_array_append_new(extents, json_count(shape[axis]));
    }
    return extents;
}

const char *json_member_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

json_t *size_cell(const json_t *bytes) {
    static const char prefixes[] = "KMGTPE";
    double size = json_number_value(bytes);
    if (size < 1024) {
        return json_sprintf("%.0f B", size);
    }
    size_t prefix = 0;
    size /= 1024;
    while (size >= 1024) {
        size /= 1024;
        prefix++;
    }
    return json_sprintf("%.1f %ciB", size, prefixes[prefix]);
}

json_t *shape_cell(const json_t *shape) {
    char text[H5READER_MAX_AXES * 24] = "scalar";
    size_t used = 0;
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%.0f", axis ? "x" : "",
                                 json_number_value(json_array_get(shape, axis)));
    }
    return json_string(text);
}

/* Writes a cell, unless `stream` is NULL, and returns its width in characters. */
static size_t write_cell(FILE *stream, const json_t *cell) {
    char number[32] = "-";
    if (json_is_number(cell)) {
        snprintf(number, sizeof number, "%.0f", json_number_value(cell));
    }
    const char *text = json_string_length(cell) ? json_string_value(cell) : number;
    if (stream) {
        write_escaped(stream, text, strlen(text));
    }
    size_t width = 0;
    for (; *text; text++) {
        width += (*text & 0xC0) != 0x80;
    }
    return width;
}

void print_table(json_t *rows) {
    size_t widths[MAX_COLUMNS] = {0};
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        for (size_t column = 0; column + 1 < json_array_size(row); column++) {
            size_t width = write_cell(NULL, json_array_get(row, column));
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        for (size_t column = 0; column < json_array_size(row); column++) {
            size_t width = write_cell(stdout, json_array_get(row, column));
            if (column + 1 < json_array_size(row)) {
                printf("%*s", (int)(widths[column] - width + 2), "");
            }
        }
        putchar('\n');
    }
    json_decref(rows);
}

void print_report(json_t *report, bool as_json, void (*print_text)(const json_t *)) {
    if (this_rank() == 0 && as_json) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    } else if (this_rank() == 0) {
        print_text(report);
    }
    json_decref(report);
}
