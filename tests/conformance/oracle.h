/* What a dataset holds, from one whole H5Dread. HDF5's own selections are never trusted. */
#ifndef TESTS_CONFORMANCE_ORACLE_H
#define TESTS_CONFORMANCE_ORACLE_H

#include "support.h"

typedef struct {
    const char *name;
    char *field; /* NULL for a whole dataset */
    size_t axis_count;
    uint64_t shape[H5READER_MAX_AXES];
    uint64_t size;
    hid_t type; /* native */
    H5T_class_t type_class;
    size_t element_bytes;
    unsigned char *values;
    size_t stride;
    long double *numbers; /* the same values, exactly, if they are numbers */
} oracle;

/* False if HDF5 cannot read it. `name` must outlive the oracle. */
bool oracle_load(hid_t file, const char *name, oracle *truth);

/* A view of one field of a compound; free it before `whole`. */
oracle oracle_field(const oracle *whole, unsigned index);
void oracle_free(oracle *truth);

/* Whether such elements can be asked for as `type`, and whether this one survives that. */
bool oracle_allows(const oracle *truth, h5reader_type type);
bool oracle_fits(const oracle *truth, uint64_t element, h5reader_type type);

size_t oracle_bytes(const oracle *truth, h5reader_type type);

/* `value` need not be aligned. */
bool oracle_matches(const oracle *truth, uint64_t element, h5reader_type type, const void *value);

#endif
