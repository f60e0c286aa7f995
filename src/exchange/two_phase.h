/* Two-phase reading, for the ranks that this process plays. In a real job that is its own rank, and
 * the others are reached through MPI. A plan plays all the ranks, in the very same steps. */
#ifndef H5READER_EXCHANGE_TWO_PHASE_H
#define H5READER_EXCHANGE_TWO_PHASE_H

#include "exchange/aggregator.h"
#include "exchange/orders.h"
#include "mpi/mailbox.h"

/* One rank's part in a batch. Set the first two members, and zero the rest. */
typedef struct {
    const local_read *reads;
    meter *meter;
    uint64_t messages_received; /* from other ranks */
    uint64_t held_bytes;        /* buffers and plans, at the most */
    order_book book;
    inbox inbox;
} participant;

/* Set the members before `demand`, and zero the rest. */
typedef struct {
    job_shape job;
    size_t read_count;
    /* The reader's ranks, and the same in the aggregators' order. Both are NULL if this process
     * plays all the ranks. */
    rank_group *whole_group, *group;
    participant *ranks;
    consumer *consumer;

    demand demand;
    domains domains;
    participant *current; /* whose turn it is */
    bool is_aggregating;  /* the consumer is working for other ranks */
    order_list orders;
    buffer incoming, send_memory;
    mailbox mailbox;
    failure first;
} two_phase;

/* Collective. `status` is that of the caller's preparations. The result may be this rank's alone,
 * so agree on it. */
h5reader_status two_phase_read(two_phase *batch, h5reader_status status);

/* For an aggregator between two requests: other aggregators may be waiting for this rank to take
 * their replies. */
h5reader_status two_phase_poll(two_phase *batch);

#endif
