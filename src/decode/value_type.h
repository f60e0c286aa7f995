/* An element type, free of HDF5. Values travel in their source form: as in the file on the fast
 * path, and as H5Dread gives them otherwise. Types that hold pointers are always the latter. */
#ifndef H5READER_DECODE_VALUE_TYPE_H
#define H5READER_DECODE_VALUE_TYPE_H

#include "base/memory.h"
#include "decode/numbers.h"

/* What follows the text of a fixed string. */
typedef enum {
    PADDED_WITH_NULS,
    PADDED_WITH_SPACES,
    PADDED_WITH_ANYTHING /* after one NUL */
} string_padding;

/* The nested types of `info` are value_types too, and belong to it. */
typedef struct {
    h5reader_type_info info;
    char name[72];
    size_t bytes;           /* in the source form */
    bool verbatim;          /* the source form is the native one, and holds no pointers */
    number_format number;   /* of an integer, a float or an enum */
    string_padding padding; /* of a fixed string */
    size_t *source_offsets; /* of a compound's fields */
    uint64_t array_length;
} value_type;

/* HDF5's hvl_t. */
typedef struct {
    size_t length;
    void *values;
} sequence;

static inline const value_type *field_of(const value_type *t, size_t index) {
    return (const value_type *)t->info.field_types[index];
}

static inline const value_type *base_of(const value_type *t) {
    return (const value_type *)t->info.base;
}

/* Takes a partly built one too. */
void value_type_free(value_type *t);

/* Whether values of this type can be read as `target` at all. */
h5reader_status check_target(const value_type *t, h5reader_type target);

/* From the source form. Where the target holds pointers it must start zeroed, and can then be
 * freed after a failure. `*failed` is the value that caused one. */
h5reader_status convert_values(const value_type *t, h5reader_type target, value_run run,
                               size_t *failed);

/* Frees and clears the pointers in native values. */
void free_native(const value_type *t, unsigned char *values, size_t stride, size_t count);

/* For sending a value that holds pointers: appends it and all that it points to; and, on a copy of
 * those bytes, aims the pointers into the copy. */
h5reader_status flatten_value(const value_type *t, const void *value, buffer *flat);
void relink_value(const value_type *t, unsigned char *flat);

#endif
