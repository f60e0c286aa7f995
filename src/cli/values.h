/* Values in memory: the type that they are read as, and a buffer of them. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "region.h"

typedef struct {
    h5reader_dataset *dataset;
    h5reader_type_info element; /* as it lies in `bytes`; its `type` is the one to read as */
    char *bytes;
    uint64_t capacity; /* elements */
} value_buffer;

/* `type` is a name, or NULL for the dataset's own. With `binary`, a fixed string's name
 * has its size. */
h5reader_status choose_type(h5reader_dataset *dataset, const char *type, bool binary,
                            value_buffer *values);

/* What an element is taken to need in memory, counting what it points to. */
size_t element_cost(const value_buffer *values);

h5reader_status allocate_values(value_buffer *values, uint64_t capacity);
h5reader_read block_read(const value_buffer *values, const region_block *block);

/* Replaces the padding of fixed strings by NULs. */
void trim_strings(const value_buffer *values, uint64_t count);

/* Frees what the first `count` elements point to. */
void release_values(const value_buffer *values, uint64_t count);

#endif
