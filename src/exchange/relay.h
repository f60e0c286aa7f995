/* The second level. A relay takes the orders of its team's ranks for some of the aggregators, and
 * joins them. To those aggregators it is then one rank with one set of reads, whose sinks pass the
 * values on to each rank that wants them. */
#ifndef H5READER_EXCHANGE_RELAY_H
#define H5READER_EXCHANGE_RELAY_H

#include "exchange/send_buffers.h"
#include "plan/domains.h"

typedef struct joined_selection joined_selection;
typedef struct forwarding_sink forwarding_sink;

/* Zero it, fill `book`, and set the first members of `out`. Without `out.memory`, it counts the
 * bytes that it would pass on. */
typedef struct {
    order_book book;
    send_buffers out;
    local_read *reads; /* after relay_open */
    uint64_t held_bytes;

    buffer memory;
    joined_selection *joined;
    size_t joined_count;
    /* One for each part of each read. */
    forwarding_sink *forwarders;
    sink **sinks;
    footprint *footprints;
    const h5reader_selection **selections;
    size_t part_count;
} relay;

/* `own` are this rank's reads, for their datasets. It serves domain `number` of `shares`. */
h5reader_status relay_open(relay *r, const local_read *own, size_t read_count,
                           const domains *shares, size_t number, reply_limits limits);

/* Sends what is left, unless `status` is a failure, and frees it. Call it even if it never opened.
 */
h5reader_status relay_close(relay *r, h5reader_status status);

#endif
