/* Where read's values go, and their layout there. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "element.h"
#include "query.h"
#include "values.h"

typedef struct {
    output_format format;
    const h5reader_type_info *element;
    uint64_t shape[H5READER_MAX_AXES];
    size_t axis_count;
    uint64_t size;
} output_layout;

h5reader_status choose_format(const arguments *given, output_format *format);

void write_opening(FILE *stream, const output_layout *layout, const char *dataset);
void write_closing(FILE *stream, const output_layout *layout);

/* For the formats that are text. */
void write_block(FILE *stream, const output_layout *layout, const char *values,
                 const region_block *block);

typedef struct {
    FILE *stream;
    const char *name;
    char *temporary, *target; /* a regular file is written beside its place, and then renamed */
} destination;

/* Refuses to write over an input, or over any HDF5 file. */
h5reader_status open_destination(const arguments *given, const inputs *opened, output_format format,
                                 destination *out);

/* Returns the final status. After a failure or a signal, an older file is as it was. */
h5reader_status close_destination(destination *out, h5reader_status status);

#endif
