/* The orders that an aggregator or a relay has received, indexed by dataset. */
#ifndef H5READER_EXCHANGE_ORDER_BOOK_H
#define H5READER_EXCHANGE_ORDER_BOOK_H

#include "exchange/batch_plan.h"

/* What one rank wants for one part of one of its reads. It becomes a client of a transfer. */
typedef struct {
    uint32_t recipient; /* the orders are numbered by their senders' ranks */
    uint32_t read, part;
    uint32_t used_begin, used_end;
    const uint64_t *dataset; /* its header, in an uneven batch */
    const uint64_t *selection;
} order_entry;

/* A dataset that some have ordered from. Its read has no clients. */
typedef struct {
    placed_read read;
    const order_entry *entries;
    size_t entry_count;
} order_subject;

/* Zero-initialised, it is empty. */
typedef struct {
    buffer words, pieces;
    /* The rest are set by order_book_index. */
    uint64_t *estimates; /* of each recipient's reply */
    order_entry *entries;
    size_t entry_count;
    order_subject *subjects; /* in the order of their keys */
    size_t subject_count;
    stored_dataset *described; /* one a subject, in an uneven batch */
} order_book;

h5reader_status order_book_add(order_book *book, int rank, const void *piece, size_t bytes);

/* An even batch's datasets are those of this rank's `own` reads. An uneven one's lie in `file`. */
h5reader_status order_book_index(order_book *book, const batch_plan *plan, const placed_read *own,
                                 const hdf5_file *file);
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
