/* The messages of one kind that a rank has to send. They leave in order, by synchronous sends, so
 * a receiver that is not ready holds its senders back and not their data. Nothing here waits. */
#ifndef H5READER_EXCHANGE_SEND_QUEUE_H
#define H5READER_EXCHANGE_SEND_QUEUE_H

#include "base/memory.h"
#include "ranks/transport.h"

typedef struct message {
    int rank;
    buffer contents;
    uint64_t
        weight; /* what it counts for in the queue's `held_bytes`; 0 if it is not the queue's */
    message_ticket ticket;
    struct message *next;
} message;

/* Set the first three members, and zero the rest. */
typedef struct {
    const transport *via;
    int tag;
    size_t most_in_flight;
    message *first, *last, *unsent;
    size_t in_flight;
    uint64_t held_bytes; /* from send_queue_new until the message has arrived */
    message *spares;     /* fresh memory would cost a page fault for each page */
} send_queue;

/* An empty message that has `room` bytes, or NULL. `weight` is not 0. */
message *send_queue_new(send_queue *q, int rank, uint64_t room, uint64_t weight);

/* Each such message goes to one of these two. A message of the caller's own may be added too, which
 * needs no memory. */
void send_queue_add(send_queue *q, message *m);
void send_queue_drop(send_queue *q, message *m);

h5reader_status send_queue_advance(send_queue *q, bool *has_moved);

static inline bool send_queue_is_empty(const send_queue *q) {
    return q->first == NULL;
}

/* It can be used again afterwards. */
void send_queue_free(send_queue *q);

#endif
