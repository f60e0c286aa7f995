/* An aggregator's or a relay's replies. It fills one message for each rank that it serves, and
 * queues that when it is full. If the job's data fit one buffer_size, each reply is one message.
 *
 * Its sinks never wait. Memory stays bounded because their feeder asks outbox_has_room first. */
#ifndef H5READER_EXCHANGE_OUTBOX_H
#define H5READER_EXCHANGE_OUTBOX_H

#include "exchange/order_book.h"
#include "exchange/replies.h"
#include "exchange/send_queue.h"

#include <pthread.h>

typedef struct recipient recipient;

/* Set the members up to `meter`, and zero the rest. */
typedef struct {
    send_queue queue;
    const batch_plan *plan;
    reply_limits limits;
    bool sends_early; /* replies that would fit go in parts too, to travel while reading goes on */
    meter *meter;

    int *ranks; /* that have ordered. The caller lists them, and each is answered whatever fails */
    size_t count;
    recipient *recipients;        /* one for each of those, once it is open */
    uint64_t longest_split_reply; /* of those that do not fit their part of the memory */
    uint64_t planned_bytes;
    uint64_t puts;
    pthread_mutex_t *lock; /* set it to let other threads use the sinks */
    bool is_closed;
    message farewell; /* ends the replies that had no message left, one after another */
    size_t ended;
    buffer flattened;
} outbox;

/* `book` holds their orders, and has been indexed. */
h5reader_status outbox_open(outbox *out, const order_book *book);

bool outbox_has_room(const outbox *out);
h5reader_status outbox_advance(outbox *out, bool *has_moved);

/* Ends every reply, as complete or as failed. Only the first call counts. */
void outbox_close(outbox *out, bool has_failed);

static inline bool outbox_is_done(const outbox *out) {
    return out->is_closed && out->ended == out->count && send_queue_is_empty(&out->queue);
}

void outbox_free(outbox *out);

/* The sink of one entry of an order. */
typedef struct {
    sink base;
    outbox *out;
    recipient *to;
    uint32_t read, part;
    const value_type *type;
    uint64_t first_position;
} reply_sink;

reply_sink reply_sink_for(outbox *out, const order_entry *entry, const value_type *type);

#endif
