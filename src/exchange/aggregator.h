/* An aggregator's work for one batch: reads its file domains into its outbox. */
#ifndef H5READER_EXCHANGE_AGGREGATOR_H
#define H5READER_EXCHANGE_AGGREGATOR_H

#include "exchange/outbox.h"
#include "transfer/stream.h"

/* Set the members up to `leaves_pieces`, and zero the rest. */
typedef struct {
    const order_book *book; /* indexed */
    outbox *out;            /* open */
    stream_setup setup;
    size_t number;
    bool leaves_pieces; /* to their owners. Not if its clients are relays, which stand for many */

    size_t next_subject;
    uint64_t held_bytes; /* for its clients, at the most */
    /* The subjects that are being read, and their clients. */
    stream *stream;
    transfer *transfers;
    footprint *footprints;
    reply_sink *replies;
    sink **sinks;
    size_t client_count;
} aggregator;

/* Reads on until it would have to wait. */
h5reader_status aggregator_advance(aggregator *a, bool *is_done);

/* Stops whatever it is still reading, with that failure. */
void aggregator_stop(aggregator *a, h5reader_status status);

#endif
