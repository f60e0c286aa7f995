/* Generated files of one dataset, "0", of up to three axes. As in a table, each value
 * follows from its place. */
#ifndef BENCH_ARRAYS_H
#define BENCH_ARRAYS_H

#include "tables.h"

enum { MOST_AXES = 3 };

typedef struct {
    const char *name;
    value_kind values;
    bool doubles; /* the floats are stored as float64 */
    int axis_count;
    hsize_t shape[MOST_AXES]; /* the scale applies to the first */
    hsize_t chunk[MOST_AXES];
    const char *codec; /* NULL: contiguous */
} array;

typedef struct {
    hsize_t start[MOST_AXES];
    hsize_t count[MOST_AXES];
} box;

hid_t array_type(const array *of);
size_t element_bytes(const array *of);

box whole_box(const array *of);
uint64_t box_size(const array *of, const box *part);

/* The row-major place in the array of the box's element at a row-major place. */
uint64_t place_in_array(const array *of, const box *part, uint64_t place_in_box);

/* Writes the element at a place, and returns the end of what it wrote. */
char *put_value(const array *of, uint64_t place, char *out);

/* The path, to free. */
char *array_file(const settings *with, const array *of);

#endif
