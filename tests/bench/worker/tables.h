/* Generated files. A table is a file of like datasets, "0", "1", ..., of 4-byte elements. Each
 * value follows from its place, so a read is checked without a second read. */
#ifndef BENCH_TABLES_H
#define BENCH_TABLES_H

#include "common.h"

#include <hdf5.h>

enum { ELEMENT_BYTES = 4, MOST_COLUMNS = 14 };

typedef enum {
    VALUES_UNIFORM_FLOATS,
    VALUES_NORMAL_FLOATS, /* rounded to two decimals */
    VALUES_SMALL_INTEGERS,
    VALUES_COUNTS /* Poisson, with a mean of 0.3 */
} value_kind;

typedef struct {
    const char *name;
    value_kind values;
    size_t column_count;
    uint64_t row_count; /* 0: one axis */
    uint64_t length;    /* of the last axis */
    uint64_t chunk;     /* elements; 0: contiguous */
    const char *codec;  /* NULL, or a name that add_codec knows */
} table;

extern const char *const column_names[MOST_COLUMNS];
extern const table edge_columns, gzip_edge_columns;

hid_t value_type(value_kind values);

/* The bits of the element at a row-major place. */
uint32_t value_at(value_kind values, size_t column, uint64_t place);

/* Collective. The path, to free, of FOLDER/NAME-SIZE.h5, which `write` makes if it is missing.
 * With `copies`, the path of its copy there. */
char *cached_file(const settings *with, const char *name, uint64_t size,
                  void (*write)(const char *path, const void *context), const void *context);

char *table_file(const settings *with, const table *of);

#endif
