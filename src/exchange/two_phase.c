/* Every rank goes through every step whatever has failed on it, and reports its failure only at the
 * end, so no rank is ever left waiting. */
#include "exchange/two_phase.h"

#include <limits.h>

enum { TAG_ORDERS = 1, TAG_REPLIES = 2 };

static size_t played_count(const two_phase *b) {
    return b->group != NULL ? 1 : (size_t)b->job.rank_count;
}

static int rank_of(const two_phase *b, const participant *p) {
    return group_rank(b->group) + (int)(p - b->ranks);
}

/* NULL if another process plays that rank. */
static participant *played_here(const two_phase *b, int rank) {
    if (b->group == NULL) {
        return &b->ranks[rank];
    }
    return rank == group_rank(b->group) ? b->ranks : NULL;
}

static bool is_sound(const two_phase *b) {
    return b->first.status == H5READER_OK;
}

static void for_each_rank(two_phase *b, h5reader_status (*step)(two_phase *, participant *)) {
    for (size_t i = 0; i < played_count(b) && is_sound(b); i++) {
        b->current = &b->ranks[i];
        b->consumer->meter = b->current->meter;
        b->consumer->held_bytes = 0;
        failure_keep_first(&b->first, step(b, b->current));
    }
}

static void add_to_demand(two_phase *b, void (*add)(demand *, size_t, const footprint *)) {
    for (const participant *p = b->ranks; p < b->ranks + played_count(b); p++) {
        for (size_t read = 0; read < b->read_count; read++) {
            const transfer *t = &p->reads[read].transfer;
            for (size_t part = 0; needs_aggregators(t) && part < t->client_count; part++) {
                add(&b->demand, read, &t->footprints[part]);
            }
        }
    }
}

/* The only step whose outcome is the same on all ranks. */
static h5reader_status sum_demand(two_phase *b, h5reader_status status) {
    if (status == H5READER_OK) {
        status = b->read_count > UINT32_MAX
                     ? FAIL(H5READER_ERROR_LIMIT, "a batch has fewer than 2^32 reads")
                     : demand_create(&b->demand, b->read_count);
    }
    TRY(group_agree(b->whole_group, status, 0));
    TRY(status);
    add_to_demand(b, demand_widen);
    TRY(group_reduce(b->group, REDUCE_MAX, b->demand.bounds, b->demand.bounds_length));
    add_to_demand(b, demand_count);
    return group_reduce(b->group, REDUCE_SUM, b->demand.counts, b->demand.counts_length);
}

static h5reader_status cut_domains(two_phase *b) {
    const geometry **datasets = allocate(b->read_count, sizeof(geometry *));
    TRY(allocated((void *)datasets));
    for (size_t i = 0; i < b->read_count; i++) {
        datasets[i] = &b->ranks->reads[i].transfer.dataset->geometry;
    }
    h5reader_status status = domains_create(&b->domains, &b->demand, datasets, &b->job);
    free((void *)datasets);
    return status;
}

static void take_message(two_phase *b, participant *p, int source, void *message, size_t bytes) {
    p->messages_received += source != rank_of(b, p);
    if (is_sound(b)) {
        failure_keep_first(&b->first, b->mailbox.tag == TAG_ORDERS
                                          ? order_book_add(&p->book, source, message, bytes)
                                          : inbox_take(&p->inbox, source, message, bytes));
    }
}

static void receive(void *context, int source, void *message, size_t bytes) {
    two_phase *b = context;
    take_message(b, b->ranks, source, message, bytes);
}

static h5reader_status send_message(void *context, int rank, void *bytes, size_t size,
                                    uint64_t *ticket) {
    two_phase *b = context;
    participant *here = played_here(b, rank);
    if (here == NULL) {
        return mailbox_send(&b->mailbox, rank, bytes, size, ticket);
    }
    take_message(b, here, rank_of(b, b->current), bytes, size);
    return H5READER_OK;
}

static h5reader_status wait_for_message(void *context, uint64_t ticket) {
    return ticket == 0 ? H5READER_OK : mailbox_wait(&((two_phase *)context)->mailbox, ticket);
}

static sender sender_of(two_phase *b, const participant *p) {
    return (sender){send_message, wait_for_message, b, rank_of(b, p), p->meter};
}

/* A rank orders only once it has room for the replies. */
static h5reader_status send_orders(two_phase *b, participant *p) {
    const demand *d = &b->demand;
    meter_raise(p->meter, STATISTIC(aggregators), b->domains.occupied);
    p->inbox = (inbox){p->reads, b->domains.count, p->meter, NULL, {0}};
    order_list_free(&b->orders);
    TRY(orders_write(&b->orders, p->reads, b->read_count, &b->domains, b->job.rules));
    uint64_t largest = reply_message_bytes(reply_limits_for(p->reads, b->read_count, b->job.rules),
                                           b->orders.largest_reply);
    if (largest > INT_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "an element of 2 GiB or more cannot be sent");
    }
    p->held_bytes = largest + b->orders.words.capacity +
                    (d->bounds_length + d->counts_length + b->read_count * (b->domains.count + 1)) *
                        sizeof(uint64_t);
    TRY(allocated(buffer_scratch(&b->incoming, largest)));
    b->incoming.size = largest;
    sender from = sender_of(b, p);
    return orders_send(&b->orders, &from);
}

static h5reader_status send_replies(two_phase *b, participant *p) {
    sender from = sender_of(b, p);
    aggregation a = {p->reads, b->read_count, &b->domains,    &b->job,
                     &from,    b->consumer,   &b->send_memory};
    uint64_t held_bytes = 0;
    b->is_aggregating = true;
    h5reader_status status = aggregator_serve(&a, &p->book, &held_bytes);
    b->is_aggregating = false;
    order_book_free(&p->book);
    p->held_bytes += held_bytes + b->consumer->held_bytes;
    return status;
}

static h5reader_status read_own_parts(two_phase *b, participant *p) {
    h5reader_status status = inbox_read_own(&p->inbox, b->read_count, b->consumer, b->job.rules);
    p->held_bytes += b->consumer->held_bytes;
    return status;
}

/* Each rank sends in `step`, and takes what comes until all messages have arrived. */
static void exchange(two_phase *b, int tag, h5reader_status (*step)(two_phase *, participant *),
                     void *room, size_t room_bytes) {
    b->mailbox = (mailbox){.group = b->group,
                           .tag = tag,
                           .inbox = room,
                           .inbox_bytes = room_bytes,
                           .receive = receive,
                           .context = b};
    for_each_rank(b, step);
    if (b->group != NULL) {
        failure_keep_first(&b->first, mailbox_finish(&b->mailbox));
    }
    b->mailbox.inbox = NULL;
}

h5reader_status two_phase_poll(two_phase *batch) {
    meter *m = batch->current->meter;
    size_t outer = meter_enter(m, STATISTIC(exchange_nanoseconds));
    h5reader_status status = mailbox_poll(&batch->mailbox);
    meter_leave(m, outer);
    return status;
}

static h5reader_status run_steps(two_phase *b, h5reader_status status) {
    uint64_t piece[ORDER_PIECE_BYTES / sizeof(uint64_t)];
    TRY(sum_demand(b, status));
    failure_keep_first(&b->first, cut_domains(b));
    meter_enter(b->ranks->meter, STATISTIC(exchange_nanoseconds));
    exchange(b, TAG_ORDERS, send_orders, piece, sizeof piece);
    order_list_free(&b->orders);
    exchange(b, TAG_REPLIES, send_replies, b->incoming.data, b->incoming.size);
    buffer_free(&b->incoming);
    buffer_free(&b->send_memory);
    for_each_rank(b, read_own_parts);
    return failure_raise(&b->first);
}

h5reader_status two_phase_read(two_phase *batch, h5reader_status status) {
    size_t outer = meter_enter(batch->ranks->meter, STATISTIC(plan_nanoseconds));
    status = run_steps(batch, status);
    meter_leave(batch->ranks->meter, outer);
    for (size_t i = 0; i < played_count(batch); i++) {
        order_book_free(&batch->ranks[i].book);
        inbox_free(&batch->ranks[i].inbox);
    }
    domains_free(&batch->domains);
    demand_free(&batch->demand);
    return status;
}
