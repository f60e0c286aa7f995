/* An aggregator's work for one batch: reads its file domains, and replies to the ranks that
 * ordered. */
#ifndef H5READER_EXCHANGE_AGGREGATOR_H
#define H5READER_EXCHANGE_AGGREGATOR_H

#include "exchange/send_buffers.h"
#include "plan/domains.h"
#include "transfer/stream.h"

typedef struct {
    const local_read *reads; /* its own, for their datasets */
    size_t read_count;
    const domains *domains;
    const job_shape *job;
    const sender *sender; /* its rank is the aggregator's number */
    consumer *consumer;
    buffer *send_memory;
    reply_limits limits;
    bool serves_relays; /* which stand for many ranks, so that no piece is left to them */
} aggregation;

/* `*held_bytes` is the most memory it held, beyond the consumer's. */
h5reader_status aggregator_serve(const aggregation *a, order_book *book, uint64_t *held_bytes);

#endif
