/* What a rank asks of the aggregators. Each gets one order for the whole batch, with the slice of
 * each selection that reaches into its domains, once however many reads share it. */
#ifndef H5READER_EXCHANGE_ORDERS_H
#define H5READER_EXCHANGE_ORDERS_H

#include "exchange/send_buffers.h"
#include "plan/domains.h"

/* Orders travel in pieces that a receiver can always take in. */
enum { ORDER_PIECE_BYTES = 32768 };

typedef struct {
    buffer words;
    buffer orders;
    uint64_t largest_reply;
} order_list;

/* Each domain of `d` stands for up to `merged` aggregators, whose replies come in any order. */
h5reader_status orders_write(order_list *list, const local_read *reads, size_t count,
                             const domains *d, size_t merged, const policy *rules);

/* Adds the number of orders that orders_write would make, and the bytes of their replies. */
h5reader_status orders_measure(const local_read *reads, size_t count, const domains *d,
                               const policy *rules, uint64_t *orders, uint64_t *reply_bytes);

/* Domain i belongs to rank owners[i] or, with NULL, to rank i. The list must stay until the
 * messages have arrived. */
h5reader_status orders_send(const order_list *list, const sender *from, const int *owners);

void order_list_free(order_list *list);

#endif
