/* An order, in 64-bit words:
 *
 *     the reply's estimated bytes
 *     for each selection: the number of its users, a word for each (the read, and above bit 32
 *         the part), and then
 *         the position on the first axis at which the slice starts, and the number of axes
 *         for each axis: an axis_header, its starts if listed, its positions if listed */
#ifndef H5READER_EXCHANGE_ORDER_FORMAT_H
#define H5READER_EXCHANGE_ORDER_FORMAT_H

#include <stdint.h>

enum { AXIS_IS_WHOLE = 1, AXIS_LISTS_STARTS = 2, AXIS_LISTS_POSITIONS = 4, AXIS_IS_FLAT = 8 };

typedef struct {
    uint64_t flags, count, first, step, length;
} axis_header;

#endif
