/* One element as text. */
#ifndef CLI_ELEMENT_H
#define CLI_ELEMENT_H

#include <h5reader.h>
#include <stdio.h>

typedef enum { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_RAW, FORMAT_NPY } output_format;

/* In text and CSV a compound is one cell a field, and anything nested deeper is JSON. */
void write_element(FILE *stream, output_format format, const h5reader_type_info *type,
                   const char *bytes);
void write_string(FILE *stream, output_format format, const char *text, size_t length);

/* The names of a compound's cells, as a CSV line. */
void write_field_names(FILE *stream, const h5reader_type_info *type);

char cell_delimiter(output_format format);

#endif
