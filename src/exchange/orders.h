/* What a rank asks of the aggregators. Each gets one order for the whole batch, with the slice of
 * each selection that reaches into its domains, once however many reads share it. */
#ifndef H5READER_EXCHANGE_ORDERS_H
#define H5READER_EXCHANGE_ORDERS_H

#include "plan/domains.h"
#include "transfer/transfer.h"

/* Orders travel in pieces that a receiver can always take in. */
enum { ORDER_PIECE_BYTES = 32768 };

/* Reads that need no file, and empty ones, are no business of the aggregators. */
static inline bool needs_aggregators(const wanted_read *read) {
    return read->footprint.size > 0 && read->dataset->route != ROUTE_FILL;
}

/* Calls `visit` with each piece of each order. The pieces lie in `words`. */
typedef h5reader_status (*piece_visitor)(void *context, int aggregator, const void *piece,
                                         size_t bytes);
typedef struct {
    buffer words;
    buffer orders;
    uint64_t largest_reply;
} order_list;

h5reader_status orders_write(order_list *list, wanted_read *const *reads, size_t count,
                             const domains *d, const policy *rules);

/* `rank` is the sender, whose meter counts what goes to others. */
h5reader_status orders_send(const order_list *list, int rank, meter *m, piece_visitor visit,
                            void *context);
void order_list_free(order_list *list);

/* One read of one client's order. */
typedef struct {
    size_t client;
    const uint64_t *selection;
} claim;

typedef struct {
    int rank;
    uint64_t reply_bytes; /* the client's estimate */
} client;

/* The orders that an aggregator has received. Zero-initialised, it is empty. */
typedef struct {
    buffer words, pieces;
    buffer clients;
    claim *claims;        /* by read, after order_book_index */
    size_t *first_claims; /* one for each read, and one more */
} order_book;

h5reader_status order_book_add(order_book *book, int rank, const void *piece, size_t bytes);
h5reader_status order_book_index(order_book *book, size_t read_count);
void order_book_free(order_book *book);

/* Binds a claim's slice to its dataset. Returns the client's position of its first element. */
uint64_t claim_axes(const claim *c, const geometry *g, axis *axes);

#endif
