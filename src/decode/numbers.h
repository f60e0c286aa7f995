/* Checked conversion between number formats. */
#ifndef H5READER_DECODE_NUMBERS_H
#define H5READER_DECODE_NUMBERS_H

#include "base/error.h"

typedef enum { NUMBER_SIGNED, NUMBER_UNSIGNED, NUMBER_FLOAT, NUMBER_BFLOAT } number_kind;

/* Integers of 1, 2, 4 or 8 bytes; IEEE floats of 2, 4 or 8; beyond that, long double. A
 * bfloat is the first 2 bytes of a float, and is only ever converted from. */
typedef struct {
    number_kind kind;
    size_t bytes;
    bool swapped;
} number_format;

/* `count` values to move. Neither side need be aligned. */
typedef struct value_run {
    const unsigned char *from;
    size_t from_stride;
    unsigned char *to;
    size_t to_stride;
    size_t count;
} value_run;

void copy_values(value_run run, size_t bytes);

/* `type` is a number type. */
number_format format_of(h5reader_type type);
h5reader_type natural_type(number_format format);
const char *type_name(h5reader_type type);

/* `to` is in this machine's byte order. On failure, `*failed` is the value that does not fit. */
h5reader_status convert_numbers(number_format from, number_format to, value_run run,
                                size_t *failed);

/* An integer, sign-extended if it is signed. */
uint64_t load_integer(number_format format, const void *from);

#endif
