/* The state of one rank's two-phase read, which ordering.c and two_phase.c share. */
#ifndef H5READER_EXCHANGE_RANK_STATE_H
#define H5READER_EXCHANGE_RANK_STATE_H

#include "exchange/aggregator.h"
#include "exchange/order_format.h"
#include "exchange/relay.h"
#include "exchange/two_phase.h"
#include "ranks/sweep.h"

/* Counted from the first tag: the barrier's, two for the orders of a sparse route, and then each
 * level's for its orders and for its replies. */
enum { BARRIER_TAG, SPARSE_TAGS, LEVEL_TAGS = SPARSE_TAGS + 2 };

typedef struct {
    message_ticket ticket;
    bool is_posted;
} receipt;

/* This rank at one level of the route. */
typedef struct {
    /* As one that orders: for itself at the first level, and above that as a relay. */
    inbox inbox;
    void *room;
    size_t room_bytes;
    int *servers; /* that it has ordered from */
    size_t server_count, ended_replies;
    receipt reply;

    /* As a server. */
    order_book book;
    outbox out;
    relay relay;
} hop;

/* Ordering, at one level after another. */
typedef struct {
    size_t level;
    enum { WRITING, SENDING, IN_BARRIER, DRAINING } step;
    send_queue queue;
    message bare;           /* an empty order, or the end of all orders; it needs no memory */
    h5reader_range unasked; /* the shares that a rank that has failed still owes an empty order */

    bool takes_orders, is_within_order;
    int cursor, sender;
    size_t listed_senders; /* at all levels so far */
    receipt piece;

    /* Of a sparse route. */
    int sparse_tag;
    int *sparse_senders;
    sweep barrier;
    bool any_failed, child_failed;
} ordering;

struct two_phase {
    two_phase_setup setup;
    exchange_route route;
    enum { ORDERING, REPLYING, READING_OWN, DONE } stage;
    failure first;
    bool is_cut_off; /* the transport has failed */
    bool has_moved;
    double next_poll;
    uint64_t held_bytes, request_bytes;

    ordering orders;
    aggregator aggregator;
    pthread_mutex_t outbox_lock;
    buffer own_transfers;
    stream *own_stream;

    /* These are set when they are needed, so that unused pages stay untouched. */
    hop hops[MOST_LEVELS];
    int senders[MOST_SENDERS];
    unsigned char piece[ORDER_PIECE_BYTES];
};

static inline bool is_sound(const two_phase *t) {
    return t->first.status == H5READER_OK;
}

static inline void note(two_phase *t, h5reader_status status) {
    failure_keep_first(&t->first, status);
}

static inline void fail_in_consequence(two_phase *t) {
    h5reader_status status = FAIL(H5READER_ERROR_MPI, "another rank has failed");
    last_failure()->is_consequence = true;
    note(t, status);
}

static inline meter *meter_of(const two_phase *t) {
    return t->setup.streams.meter;
}

static inline size_t top_level(const two_phase *t) {
    return t->route.level_count - 1;
}

static inline int orders_tag(const two_phase *t, size_t level) {
    return t->setup.first_tag + LEVEL_TAGS + 2 * (int)level;
}

/* Keeps one receive posted. `*has_come` tells whether a message lies in `room`. */
static inline h5reader_status try_receive(two_phase *t, receipt *r, envelope *from, void *room,
                                          bool *has_come) {
    const transport *via = t->setup.via;
    if (!r->is_posted && from->rank == ANY_RANK && via->kind->find_sender != NULL) {
        *has_come = false;
        TRY(via->kind->find_sender(via, from));
        if (from->rank == ANY_RANK) {
            return H5READER_OK;
        }
    }
    if (!r->is_posted) {
        TRY(via->kind->receive(via, *from, room, &r->ticket));
    }
    TRY(via->kind->test(via, r->ticket, has_come, from));
    r->is_posted = !*has_come;
    t->has_moved |= *has_come;
    return H5READER_OK;
}

/* Indexes the orders that a server has taken, and opens its outbox. */
h5reader_status open_server(two_phase *t, hop *h);

/* Fails only if the transport does. */
h5reader_status advance_ordering(two_phase *t, bool *is_done);

#endif
