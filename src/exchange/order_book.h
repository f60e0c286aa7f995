/* The orders that an aggregator or a relay has received, indexed by read. */
#ifndef H5READER_EXCHANGE_ORDER_BOOK_H
#define H5READER_EXCHANGE_ORDER_BOOK_H

#include "base/memory.h"
#include "plan/geometry.h"

/* A rank that has ordered. */
typedef struct {
    int rank;
    uint64_t reply_bytes; /* its estimate */
} recipient;

/* What one rank wants for one part of one read. It becomes a client of that read's transfer. */
typedef struct {
    uint32_t recipient, part;
    const uint64_t *selection;
} order_entry;

/* Zero-initialised, it is empty. */
typedef struct {
    buffer words, pieces;
    buffer recipients;
    order_entry *entries;  /* by read, after order_book_index */
    size_t *first_entries; /* one for each read, and one more */
} order_book;

h5reader_status order_book_add(order_book *book, int rank, const void *piece, size_t bytes);
h5reader_status order_book_index(order_book *book, size_t read_count);
void order_book_free(order_book *book);

/* The axes of an entry's slice, and the position of its first element in the part that it was cut
 * from. Returns whether it is flat, and so has one axis. */
bool entry_axes(const order_entry *entry, const geometry *g, axis *axes, uint64_t *first_position);

/* The same as a footprint, to free after a failure too. */
h5reader_status entry_footprint(const order_entry *entry, const geometry *g, footprint *f,
                                uint64_t *first_position);

/* All of a slice but its first axis; or all of it, if that axis is a stride of more than
 * `longest_stride` runs. Slices of one form can be joined along that axis. */
typedef struct {
    uint64_t kind;
    const uint64_t *words;
    size_t bytes;
} entry_form;

entry_form entry_form_of(const order_entry *entry, uint64_t longest_stride);

#endif
