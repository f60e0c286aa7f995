/* Two-phase reading, for the ranks that this process plays. In a real job that is its own rank, and
 * the others are reached through MPI. A plan plays all the ranks, in the very same steps. */
#ifndef H5READER_EXCHANGE_TWO_PHASE_H
#define H5READER_EXCHANGE_TWO_PHASE_H

#include "exchange/aggregator.h"
#include "exchange/orders.h"
#include "exchange/relay.h"
#include "exchange/teams.h"
#include "mpi/mailbox.h"

/* One rank's part in a batch. Set the first two members, and zero the rest. */
typedef struct {
    const local_read *reads;
    meter *meter;
    uint64_t messages_received; /* from other ranks */
    uint64_t held_bytes;        /* buffers and plans, at the most */
    int rank;                   /* in the aggregators' order */
    rank_team team;
    inbox inbox;
    order_book book; /* as an aggregator */
    relay relay;
    inbox relayed;
    sender forwarder;
} participant;

typedef struct two_phase two_phase;

/* The kinds of message, in the order in which they travel. Relays add the first and the last. */
enum { ORDERS_TO_RELAYS, ORDERS, REPLIES, FORWARDED, CHANNEL_COUNT };

typedef struct {
    two_phase *batch;
    mailbox mailbox;
} channel;

/* Set the members before `demand`, and zero the rest. */
struct two_phase {
    job_shape job;
    size_t read_count;
    /* The reader's ranks, and the same in the aggregators' order. Both are NULL if this process
     * plays all the ranks. */
    rank_group *whole_group, *group;
    participant *ranks;
    consumer *consumer;
    bool moves_values; /* without a group: whether the consumer reads, or only counts */

    demand demand;
    domains domains;
    uint64_t most_bytes_of_a_rank;
    traffic direct;
    bool is_relayed;
    bool is_aggregating; /* the consumer is working for other ranks */
    order_list orders;
    buffer reply_message, forwarded_message, send_memory;
    channel channels[CHANNEL_COUNT];
    failure first;
    participant **by_rank; /* these two only without a group */
    int *team_members;
};

/* Collective. `status` is that of the caller's preparations. The result may be this rank's alone,
 * so agree on it. */
h5reader_status two_phase_read(two_phase *batch, h5reader_status status);

/* For an aggregator between two requests: other aggregators may be waiting for this rank to take
 * their replies. */
h5reader_status two_phase_poll(two_phase *batch);

#endif
