/* A relay takes the orders of some ranks for some of the aggregators, and joins them. To the next
 * level it is then one rank with one set of reads, whose sinks pass the values on to each rank that
 * wants them. */
#ifndef H5READER_EXCHANGE_RELAY_H
#define H5READER_EXCHANGE_RELAY_H

#include "exchange/outbox.h"

typedef struct joined_selection joined_selection;
typedef struct forwarding_sink forwarding_sink;

/* Zero-initialised, it is empty. */
typedef struct {
    placed_read *reads; /* one for each subject of its book */
    uint64_t held_bytes;

    joined_selection *joined;
    size_t joined_count;
    /* One for each part of each read. */
    forwarding_sink *forwarders;
    sink **sinks;
    footprint *footprints;
    const h5reader_selection **selections;
    size_t part_count;
} relay;

/* `book` is indexed, and `out` open. Free it after a failure too. */
h5reader_status relay_open(relay *r, const order_book *book, outbox *out,
                           h5reader_range aggregators);
void relay_free(relay *r);

#endif
