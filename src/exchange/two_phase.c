/* Every rank goes through every step whatever has failed on it, and reports its failure only at the
 * end, so no rank is ever left waiting. */
#include "exchange/two_phase.h"

#include <limits.h>

/* Bytes that a rank wants. */
#define TINY_READ (4 * KIB)

typedef h5reader_status (*step)(two_phase *, participant *);

static size_t played_count(const two_phase *b) {
    return b->group != NULL ? 1 : (size_t)b->job.rank_count;
}

/* NULL if another process plays that rank. */
static participant *played_here(const two_phase *b, int rank) {
    if (b->group == NULL) {
        return b->by_rank[rank];
    }
    return rank == b->ranks->rank ? b->ranks : NULL;
}

static bool is_sound(const two_phase *b) {
    return b->first.status == H5READER_OK;
}

static void for_each_rank(two_phase *b, step run) {
    for (size_t i = 0; i < played_count(b) && is_sound(b); i++) {
        b->consumer->meter = b->ranks[i].meter;
        b->consumer->held_bytes = 0;
        failure_keep_first(&b->first, run(b, &b->ranks[i]));
    }
}

/* ---- What all ranks work out alike ---- */

static h5reader_status model_ranks(two_phase *b) {
    size_t count = played_count(b);
    b->by_rank = allocate(count, sizeof(participant *));
    b->team_members = allocate(2 * count, sizeof(int));
    rank_team *teams = allocate(count, sizeof *teams);
    h5reader_status status = H5READER_ERROR_MEMORY;
    if (b->by_rank != NULL && b->team_members != NULL && teams != NULL) {
        int *ranks = b->team_members + count;
        status = model_teams(&b->job, ranks, teams, b->team_members);
        for (size_t i = 0; i < count && status == H5READER_OK; i++) {
            b->ranks[i].rank = ranks[i];
            b->ranks[i].team = teams[i];
            b->by_rank[ranks[i]] = &b->ranks[i];
        }
    }
    free(teams);
    return status;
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

static uint64_t most_bytes_of_a_rank(const two_phase *b) {
    uint64_t most = 0;
    for (const participant *p = b->ranks; p < b->ranks + played_count(b); p++) {
        uint64_t bytes = 0;
        for (const local_read *r = p->reads; r < p->reads + b->read_count; r++) {
            for (size_t part = 0; part < r->transfer.client_count; part++) {
                bytes = saturating_sum(
                    bytes, saturating_product(r->transfer.footprints[part].size,
                                              r->transfer.dataset->geometry.element_bytes));
            }
        }
        most = larger(most, bytes);
    }
    return smaller(most, INT64_MAX);
}

/* A small read takes as long as its collective calls, so one reduction tells whether any rank has
 * failed and carries the first bounds. It is on the stack, which a rank without memory has too. */
static h5reader_status agree_on_bounds(two_phase *b, h5reader_status status) {
    enum { FAILED, MOST_BYTES, BOUNDS, MOST_BOUNDS = 128 };
    uint64_t values[BOUNDS + MOST_BOUNDS] = {status != H5READER_OK};
    size_t count = smaller(2 * b->read_count, MOST_BOUNDS);
    if (status == H5READER_OK) {
        add_to_demand(b, demand_widen);
        memcpy(values + BOUNDS, b->demand.bounds, count * sizeof *values);
        values[MOST_BYTES] = most_bytes_of_a_rank(b);
    }
    TRY(group_reduce(b->group, REDUCE_MAX, values, BOUNDS + count));
    if (values[FAILED] != 0 || status != H5READER_OK) {
        TRY(group_agree(b->whole_group, status, 0));
        return H5READER_ERROR_MPI;
    }
    b->most_bytes_of_a_rank = values[MOST_BYTES];
    memcpy(b->demand.bounds, values + BOUNDS, count * sizeof *values);
    return group_reduce(b->group, REDUCE_MAX, b->demand.bounds + count,
                        b->demand.bounds_length - count);
}

/* The only step whose outcome is the same on all ranks. */
static h5reader_status sum_demand(two_phase *b, h5reader_status status) {
    if (status == H5READER_OK) {
        status = b->read_count > UINT32_MAX
                     ? FAIL(H5READER_ERROR_LIMIT, "a batch has fewer than 2^32 reads")
                     : demand_create(&b->demand, b->read_count);
    }
    TRY(agree_on_bounds(b, status));
    b->ranks->rank = group_rank(b->group);
    TRY(b->group != NULL ? group_team(b->whole_group, &b->ranks->team) : model_ranks(b));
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

static h5reader_status add_traffic(two_phase *b, participant *p) {
    uint64_t bytes = 0;
    TRY(orders_measure(p->reads, b->read_count, &b->domains, b->job.rules, &b->direct.orders,
                       &bytes));
    b->direct.reply_bytes += smaller(bytes, INT64_MAX / (uint64_t)b->job.rank_count);
    return H5READER_OK;
}

static bool choose_to_relay(two_phase *b) {
    int teams = b->ranks->team.team_count;
    if (b->job.settings->relay != RELAY_AUTO || teams == 1 || teams == b->job.rank_count) {
        return b->job.settings->relay == RELAY_ALWAYS;
    }
    /* For a tiny read, counting the orders would cost more than a wrong guess. */
    if (b->most_bytes_of_a_rank <= TINY_READ) {
        uint64_t runs = b->demand.counts[b->demand.counts_length - 1] / larger(b->read_count, 1);
        traffic guess = {.orders = smaller(runs, (uint64_t)b->job.rank_count)};
        return relaying_pays(&guess, 0, 1, teams);
    }
    for_each_rank(b, add_traffic);
    uint64_t sums[] = {b->direct.orders, b->direct.reply_bytes, !is_sound(b)};
    failure_keep_first(&b->first, group_reduce(b->group, REDUCE_SUM, sums, LENGTH_OF(sums)));
    uint64_t spanned = 0;
    for (size_t read = 0; read < b->read_count && is_sound(b); read++) {
        uint64_t units = domain_of(&b->domains, read, b->domains.count - 1).end -
                         domain_of(&b->domains, read, 0).begin;
        spanned = saturating_sum(
            spanned,
            saturating_product(units, b->ranks->reads[read].transfer.dataset->geometry.unit_bytes));
    }
    return relaying_pays(&(traffic){sums[0], sums[1], sums[2]}, spanned, b->domains.occupied,
                         teams);
}

/* ---- Messages ---- */

static h5reader_status take_message(channel *c, participant *p, int source, void *message,
                                    size_t bytes) {
    switch (c->mailbox.tag) {
    case ORDERS_TO_RELAYS:
        return order_book_add(&p->relay.book, source, message, bytes);
    case ORDERS:
        return order_book_add(&p->book, source, message, bytes);
    case REPLIES:
        return inbox_take(c->batch->is_relayed ? &p->relayed : &p->inbox, source, message, bytes);
    default:
        return message != NULL ? inbox_take(&p->inbox, source, message, bytes) : H5READER_OK;
    }
}

static void deliver(channel *c, participant *p, int source, void *message, size_t bytes) {
    p->messages_received += source != p->rank;
    if (is_sound(c->batch)) {
        failure_keep_first(&c->batch->first, take_message(c, p, source, message, bytes));
    }
}

static void receive(void *context, int source, void *message, size_t bytes) {
    channel *c = context;
    deliver(c, c->batch->ranks, source, message, bytes);
}

static h5reader_status send_message(const sender *from, int rank, void *bytes, size_t size,
                                    uint64_t *ticket) {
    channel *c = from->context;
    participant *here = played_here(c->batch, rank);
    if (here == NULL) {
        return mailbox_send(&c->mailbox, rank, bytes, size, ticket);
    }
    deliver(c, here, from->rank, bytes, size);
    return H5READER_OK;
}

static h5reader_status wait_for_message(void *context, uint64_t ticket) {
    return ticket == 0 ? H5READER_OK : mailbox_wait(&((channel *)context)->mailbox, ticket);
}

static sender sender_of(two_phase *b, const participant *p, int tag) {
    return (sender){send_message, wait_for_message, &b->channels[tag], p->rank, p->meter};
}

static void open_channel(two_phase *b, int tag, void *room, size_t room_bytes) {
    channel *c = &b->channels[tag];
    c->batch = b;
    c->mailbox = (mailbox){.group = b->group,
                           .tag = tag,
                           .inbox = room,
                           .inbox_bytes = room_bytes,
                           .receive = receive,
                           .context = c};
}

/* Takes what comes until all ranks' messages have arrived. */
static void finish_channel(two_phase *b, int tag) {
    bool stays_in_team = tag == ORDERS_TO_RELAYS || tag == FORWARDED;
    if (b->group != NULL) {
        failure_keep_first(&b->first,
                           mailbox_finish(&b->channels[tag].mailbox,
                                          stays_in_team ? b->ranks->team.group : b->group));
    }
}

/* ---- Each rank's steps ---- */

static reply_limits limits_of(const two_phase *b) {
    /* A rank may be an aggregator and a relay at once, and then needs two sets of buffers. */
    return reply_limits_for(b->ranks->reads, b->read_count,
                            b->job.rules->buffer_size / (b->is_relayed ? 2 : 1));
}

/* Orders `reads` from the owners of `from`, which are `owners` or else the aggregators. A rank
 * orders only once it has room for the replies. */
static h5reader_status order(two_phase *b, participant *p, const local_read *reads,
                             const domains *from, const int *owners) {
    buffer *room = owners != NULL ? &b->forwarded_message : &b->reply_message;
    order_list_free(&b->orders);
    TRY(orders_write(&b->orders, reads, b->read_count, from,
                     divide_up(b->domains.count, from->count), b->job.rules));
    uint64_t largest = reply_message_bytes(limits_of(b), b->orders.largest_reply);
    if (largest > INT_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "an element of 2 GiB or more cannot be sent");
    }
    p->held_bytes +=
        largest + b->orders.words.capacity + b->read_count * (from->count + 1) * sizeof(uint64_t);
    TRY(allocated(buffer_scratch(room, largest)));
    room->size = largest;
    sender through = sender_of(b, p, owners != NULL ? ORDERS_TO_RELAYS : ORDERS);
    return orders_send(&b->orders, &through, owners);
}

static h5reader_status order_own_reads(two_phase *b, participant *p) {
    meter_raise(p->meter, STATISTIC(aggregators), b->domains.occupied);
    p->inbox = (inbox){.reads = p->reads, .meter = p->meter};
    p->held_bytes = (b->demand.bounds_length + b->demand.counts_length) * sizeof(uint64_t);
    if (!b->is_relayed) {
        return order(b, p, p->reads, &b->domains, NULL);
    }
    relay_list relays = {0};
    h5reader_status status = list_relays(&relays, &p->team, &b->domains, b->read_count);
    if (status == H5READER_OK) {
        status = order(b, p, p->reads, &relays.shares, relays.ranks);
    }
    domains_free(&relays.shares);
    return status;
}

static h5reader_status order_for_team(two_phase *b, participant *p) {
    if (p->relay.book.pieces.size == 0) {
        return H5READER_OK;
    }
    p->forwarder = sender_of(b, p, FORWARDED);
    p->relay.out =
        (send_buffers){.sender = &p->forwarder,
                       .memory = b->group != NULL || b->moves_values ? &p->relay.memory : NULL,
                       .overlap = b->job.settings->overlap};
    relay_list relays = {0};
    h5reader_status status = list_relays(&relays, &p->team, &b->domains, b->read_count);
    size_t number = 0;
    while (relays.ranks[number] != p->rank) {
        number++;
    }
    if (status == H5READER_OK) {
        status =
            relay_open(&p->relay, p->reads, b->read_count, &relays.shares, number, limits_of(b));
    }
    domains_free(&relays.shares);
    TRY(status);
    p->held_bytes += p->relay.held_bytes;
    p->relayed = (inbox){.reads = p->relay.reads, .meter = p->meter};
    return order(b, p, p->relay.reads, &b->domains, NULL);
}

static h5reader_status send_replies(two_phase *b, participant *p) {
    sender from = sender_of(b, p, REPLIES);
    aggregation a = {.reads = p->reads,
                     .read_count = b->read_count,
                     .domains = &b->domains,
                     .job = &b->job,
                     .sender = &from,
                     .consumer = b->consumer,
                     .send_memory = &b->send_memory,
                     .limits = limits_of(b),
                     .serves_relays = b->is_relayed};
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

/* ---- The sequence ---- */

static void exchange_orders(two_phase *b, int tag, step send) {
    uint64_t piece[ORDER_PIECE_BYTES / sizeof(uint64_t)];
    open_channel(b, tag, piece, sizeof piece);
    for_each_rank(b, send);
    finish_channel(b, tag);
    b->channels[tag].mailbox.inbox = NULL;
    order_list_free(&b->orders);
}

/* A relay that passes a reply on may have to wait for its team. That cannot deadlock, because every
 * rank takes forwarded messages in every wait, and taking one never waits. */
static void exchange_replies(two_phase *b) {
    open_channel(b, REPLIES, b->reply_message.data, b->reply_message.size);
    if (b->is_relayed) {
        open_channel(b, FORWARDED, b->forwarded_message.data, b->forwarded_message.size);
        b->channels[REPLIES].mailbox.also = &b->channels[FORWARDED].mailbox;
    }
    for_each_rank(b, send_replies);
    finish_channel(b, REPLIES);
    if (b->is_relayed) {
        for (size_t i = 0; i < played_count(b); i++) {
            failure_keep_first(&b->first, relay_close(&b->ranks[i].relay, b->first.status));
        }
        finish_channel(b, FORWARDED);
    }
    buffer_free(&b->reply_message);
    buffer_free(&b->forwarded_message);
    buffer_free(&b->send_memory);
}

h5reader_status two_phase_poll(two_phase *batch) {
    meter *m = batch->ranks->meter;
    size_t outer = meter_enter(m, STATISTIC(exchange_nanoseconds));
    h5reader_status status = mailbox_poll(&batch->channels[REPLIES].mailbox);
    meter_leave(m, outer);
    return status;
}

static h5reader_status run_steps(two_phase *b, h5reader_status status) {
    TRY(sum_demand(b, status));
    failure_keep_first(&b->first, cut_domains(b));
    b->is_relayed = choose_to_relay(b);
    meter_enter(b->ranks->meter, STATISTIC(exchange_nanoseconds));
    if (b->is_relayed) {
        exchange_orders(b, ORDERS_TO_RELAYS, order_own_reads);
    }
    exchange_orders(b, ORDERS, b->is_relayed ? order_for_team : order_own_reads);
    exchange_replies(b);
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
        inbox_free(&batch->ranks[i].relayed);
    }
    free((void *)batch->by_rank);
    free(batch->team_members);
    domains_free(&batch->domains);
    demand_free(&batch->demand);
    return status;
}
