/* An aggregator's or a relay's replies, in bounded memory. Each rank that it serves has a send
 * buffer, and is sent a message when that is full. If the job's columns fit one buffer_size, each
 * reply is one message: one round. */
#ifndef H5READER_EXCHANGE_SEND_BUFFERS_H
#define H5READER_EXCHANGE_SEND_BUFFERS_H

#include "exchange/order_book.h"
#include "exchange/replies.h"

/* How one rank's messages travel. Tickets are as for a mailbox; 0 stands for none. */
typedef struct sender {
    h5reader_status (*send)(const struct sender *from, int rank, void *bytes, size_t size,
                            uint64_t *ticket);
    h5reader_status (*wait)(void *context, uint64_t ticket);
    void *context;
    int rank;
    meter *meter;
} sender;

typedef struct send_buffer send_buffer;

/* Set the first four members, and zero the rest. */
typedef struct {
    const sender *sender;
    buffer *memory;   /* that they are cut from; with NULL, messages have a size and no bytes */
    bool overlap;     /* fill one segment of a buffer while the others travel */
    bool sends_early; /* replies that would fit go in parts too, to travel while reading goes on */
    send_buffer *buffers;
    size_t count;
    uint64_t longest_split_reply; /* of those that do not fit their buffer */
    uint64_t memory_bytes;
    buffer flattened;
} send_buffers;

/* Close them after a failure too. */
h5reader_status send_buffers_open(send_buffers *out, const recipient *recipients, size_t count,
                                  reply_limits limits);

/* Sends what is left, unless `status` is a failure, and waits for all messages. */
h5reader_status send_buffers_close(send_buffers *out, h5reader_status status);

/* The sink of one entry of an order. */
typedef struct {
    sink base;
    send_buffers *buffers;
    size_t recipient;
    uint32_t read, part;
    const value_type *type;
    uint64_t first_position;
} reply_sink;

reply_sink reply_sink_for(send_buffers *out, const order_entry *entry, size_t read,
                          const value_type *type);

#endif
