/* An order, in 64-bit words:
 *
 *     the reply's estimated bytes
 *     for each selection:
 *         the number of its users, and for each an order_user
 *             in an uneven batch, each is followed by its dataset's description and name, padded
 *         the position on the first axis at which the slice starts, and the number of axes
 *         for each axis: an axis_header, its starts if listed, its positions if listed
 *
 * It travels in pieces that a server can always take in. The last is shorter, and may be empty.
 * An empty piece alone says that its sender orders nothing. */
#ifndef H5READER_EXCHANGE_ORDER_FORMAT_H
#define H5READER_EXCHANGE_ORDER_FORMAT_H

#include <stdint.h>

enum { ORDER_PIECE_BYTES = 32768 };

typedef struct {
    uint32_t read, part;           /* the reply gives these back */
    uint64_t key;                  /* as in a placed_read */
    uint32_t used_begin, used_end; /* a transfer's used_bytes */
} order_user;

typedef struct {
    uint32_t description_bytes, name_bytes;
} dataset_header;

enum { AXIS_IS_WHOLE = 1, AXIS_LISTS_STARTS = 2, AXIS_LISTS_POSITIONS = 4, AXIS_IS_FLAT = 8 };

typedef struct {
    uint64_t flags, count, first, step, length;
} axis_header;

#endif
