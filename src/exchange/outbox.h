/* An aggregator's replies, in bounded memory. Each client has a part of it, and is sent a message
 * when that is full. If the job's columns fit one buffer, each reply is one message: one round. */
#ifndef H5READER_EXCHANGE_OUTBOX_H
#define H5READER_EXCHANGE_OUTBOX_H

#include "exchange/orders.h"
#include "exchange/replies.h"

/* How messages travel. Tickets are as for a mailbox; 0 stands for none. */
typedef struct {
    h5reader_status (*send)(void *context, int rank, void *bytes, size_t size, uint64_t *ticket);
    h5reader_status (*wait)(void *context, uint64_t ticket);

    /* Set for a dry run only, whose messages have a size but no bytes. */
    h5reader_status (*note_own)(void *context, int rank, size_t read, h5reader_range units);
    void *context;
    int rank;
    bool overlap; /* fill one slab of a client's part while others travel */
} post;

typedef struct tray tray;

typedef struct {
    const post *post;
    meter *meter;
    bool sends_early; /* replies that would fit go in parts too, to travel while reading goes on */
    tray *trays;
    size_t client_count;
    uint64_t longest_split_reply; /* of those that do not fit their part */
    unsigned char *memory;
    uint64_t memory_bytes;
    buffer flattened;
} outbox;

/* Close it after a failure too. */
h5reader_status outbox_open(outbox *out, const client *clients, size_t count, reply_limits limits);

/* Sends what is left, unless `status` is a failure, and waits for all messages. */
h5reader_status outbox_close(outbox *out, h5reader_status status);

/* One client's sink for one read. */
typedef struct {
    sink base;
    outbox *outbox;
    size_t client, read;
    const value_type *type;
    uint64_t first_position;
} reply_sink;

h5reader_status reply_sink_put(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements);
h5reader_status reply_sink_leave(sink *self, h5reader_range units);

#endif
