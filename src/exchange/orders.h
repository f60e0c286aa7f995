/* What a rank asks of the servers of one level. Each gets one order for the whole batch, with the
 * slice of each selection that reaches into its share, once however many reads have it. */
#ifndef H5READER_EXCHANGE_ORDERS_H
#define H5READER_EXCHANGE_ORDERS_H

#include "base/meter.h"
#include "exchange/batch_plan.h"
#include "exchange/route.h"
#include "exchange/send_queue.h"

/* Set the members up to `meter`, and zero the rest. */
typedef struct {
    const batch_plan *plan;
    const exchange_route *route;
    size_t level;
    send_queue *queue;
    meter *meter;

    buffer servers; /* of int: those that have got an order, ascending. Free it */
    size_t next_share;
    uint64_t largest_reply; /* as estimated */
} order_list;

/* Adds the orders to the queue, with the empty ones unless the route is sparse. */
h5reader_status orders_write(order_list *list, const placed_read *reads, size_t count);

#endif
