#include "exchange/two_phase.h"

#include "exchange/aggregator.h"
#include "exchange/order_format.h"
#include "exchange/orders.h"
#include "exchange/relay.h"
#include "ranks/sweep.h"
#include "ranks/waiting.h"

/* While an aggregator has room for its replies, it looks at its messages only this often. */
#define SECONDS_BETWEEN_POLLS 1e-4

/* No piece of an order has this size, since orders are made of words. */
enum { END_OF_ORDERS = 1 };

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
    size_t awaited; /* replies that have not ended */
    int sender;     /* of all of them, or ANY_RANK */
    receipt reply;

    /* As a server. */
    order_book book;
    outbox out;
    relay relay;
} hop;

struct two_phase {
    two_phase_setup setup;
    exchange_route route;
    enum { ORDERING, REPLYING, READING_OWN, DONE } stage;
    failure first;
    bool is_cut_off; /* the transport has failed */
    bool has_moved;
    double last_poll;
    uint64_t held_bytes, request_bytes;

    /* Ordering, at one level. */
    size_t level;
    enum { WRITING, SENDING, IN_BARRIER, DRAINING } step;
    send_queue orders;
    sweep barrier;
    bool any_failed, child_failed;
    message end_of_orders;
    bool takes_orders;
    receipt order;

    aggregator aggregator;
    pthread_mutex_t outbox_lock;
    buffer own_transfers;
    stream *own_stream;

    /* These are set when they are needed, so that unused pages stay untouched. */
    hop hops[MOST_LEVELS];
    unsigned char piece[ORDER_PIECE_BYTES];
};

static bool is_sound(const two_phase *t) {
    return t->first.status == H5READER_OK;
}

static void note(two_phase *t, h5reader_status status) {
    failure_keep_first(&t->first, status);
}

static void fail_in_consequence(two_phase *t) {
    h5reader_status status = FAIL(H5READER_ERROR_MPI, "another rank has failed");
    last_failure()->is_consequence = true;
    note(t, status);
}

static meter *meter_of(const two_phase *t) {
    return t->setup.streams.meter;
}

static size_t top_level(const two_phase *t) {
    return t->route.level_count - 1;
}

static int orders_tag(const two_phase *t, size_t level) {
    return t->setup.first_tag + 1 + 2 * (int)level;
}

/* Keeps one receive posted. `*has_come` tells whether a message lies in `room`. */
static h5reader_status try_receive(two_phase *t, receipt *r, envelope *from, void *room,
                                   bool *has_come) {
    const transport *via = t->setup.via;
    if (!r->is_posted) {
        TRY(via->kind->receive(via, *from, room, &r->ticket));
    }
    TRY(via->kind->test(via, r->ticket, has_come, from));
    r->is_posted = !*has_come;
    t->has_moved |= *has_come;
    return H5READER_OK;
}

/* ---- Orders ---- */

static h5reader_status open_server(two_phase *t, hop *h) {
    TRY(order_book_index(&h->book, t->setup.plan, t->setup.reads, t->setup.file));
    outbox_open(&h->out, &h->book);
    t->held_bytes +=
        h->out.planned_bytes + h->book.words.capacity + h->book.entry_count * sizeof(order_entry);
    return H5READER_OK;
}

/* A rank orders only if it has room for the replies, and takes orders only if it can answer. */
static h5reader_status write_orders(two_phase *t) {
    const batch_plan *plan = t->setup.plan;
    const route_level *level = &t->route.levels[t->level];
    hop *h = &t->hops[t->level];
    hop *below = t->level > 0 ? h - 1 : NULL;
    if (level->share != NO_SHARE) {
        TRY(outbox_reserve(&h->out, smaller(level->fan, (size_t)plan->domains.work.ranks)));
    }
    if (below != NULL && below->out.count > 0) {
        TRY(open_server(t, below));
        TRY(relay_open(&below->relay, &below->book, &below->out,
                       route_share(&t->route, t->level - 1, level[-1].share)));
        t->held_bytes += below->relay.held_bytes;
    }
    h->inbox = (inbox){.plan = plan,
                       .reads = below != NULL ? below->relay.reads : t->setup.reads,
                       .meter = meter_of(t)};
    order_list list = {plan, &t->route, t->level, &t->orders, .meter = meter_of(t)};
    TRY(orders_write(&list, h->inbox.reads,
                     below != NULL ? below->book.subject_count : t->setup.read_count));
    h->awaited = list.count;
    h->sender = list.count == 1 ? list.server : ANY_RANK;
    h->room_bytes = list.count > 0 ? reply_message_bytes(h->out.limits, list.largest_reply) : 0;
    t->held_bytes += h->room_bytes + t->orders.held_bytes;
    return list.count > 0 ? allocated(h->room = allocate(h->room_bytes, 1)) : H5READER_OK;
}

static h5reader_status take_orders(two_phase *t) {
    hop *h = &t->hops[t->level];
    for (bool has_come = true; t->takes_orders;) {
        envelope from = {ANY_RANK, orders_tag(t, t->level), sizeof t->piece};
        TRY(try_receive(t, &t->order, &from, t->piece, &has_come));
        if (!has_come) {
            break;
        }
        t->takes_orders = from.bytes != END_OF_ORDERS;
        if (t->takes_orders && is_sound(t)) {
            note(t, order_book_add(&h->book, from.rank, t->piece, from.bytes));
        }
        if (t->takes_orders && from.bytes < sizeof t->piece) {
            outbox_add_recipient(&h->out, from.rank);
        }
    }
    return H5READER_OK;
}

static void merge_failures(sweep *s, size_t incoming_bytes) {
    (void)incoming_bytes;
    *(bool *)s->value |= *(const bool *)s->incoming;
}

static void enter_barrier(two_phase *t) {
    const route_level *level = &t->route.levels[t->level];
    t->any_failed = !is_sound(t);
    t->barrier = (sweep){.via = t->setup.via,
                         .tag = t->setup.first_tag,
                         .first = level->first_rank,
                         .count = level->rank_count,
                         .radix = WIDE_TREE,
                         .value = &t->any_failed,
                         .size = sizeof(bool),
                         .room = sizeof(bool),
                         .merge = merge_failures,
                         .incoming = &t->child_failed};
}

/* All orders have been matched by now, so a server's own message is the last that it takes. That
 * ends its posted receive, which not every transport can cancel. */
static void leave_barrier(two_phase *t) {
    if (t->any_failed) {
        fail_in_consequence(t);
    }
    if (t->takes_orders) {
        t->end_of_orders =
            (message){.rank = t->setup.via->rank, .contents = {&t->any_failed, END_OF_ORDERS, 0}};
        send_queue_add(&t->orders, &t->end_of_orders);
    }
}

static h5reader_status order_at_level(two_phase *t, bool *is_done) {
    if (t->step == WRITING) {
        t->orders.tag = orders_tag(t, t->level);
        t->takes_orders = t->route.levels[t->level].share != NO_SHARE;
        note(t, is_sound(t) ? write_orders(t) : H5READER_OK);
        t->step = SENDING;
    }
    TRY(send_queue_advance(&t->orders, &t->has_moved));
    TRY(take_orders(t));
    if (t->step == SENDING && send_queue_is_empty(&t->orders)) {
        enter_barrier(t);
        t->step = IN_BARRIER;
    }
    TRY(t->step == IN_BARRIER ? sweep_advance(&t->barrier, &t->has_moved) : H5READER_OK);
    if (t->step == IN_BARRIER && t->barrier.is_done) {
        leave_barrier(t);
        t->step = DRAINING;
    }
    *is_done = t->step == DRAINING && !t->takes_orders && send_queue_is_empty(&t->orders);
    return H5READER_OK;
}

/* ---- Replies ---- */

/* A relay takes a reply only while it has room to pass it on. The first level always takes them, so
 * every level drains in the end. */
static h5reader_status take_replies(two_phase *t, size_t level) {
    hop *h = &t->hops[level];
    while (h->awaited > 0 && (level == 0 || h->reply.is_posted || outbox_has_room(&h[-1].out))) {
        bool has_come = false;
        envelope from = {h->sender, h->out.queue.tag, h->room_bytes};
        TRY(try_receive(t, &h->reply, &from, h->room, &has_come));
        if (!has_come) {
            break;
        }
        reply_mark mark = *(const reply_mark *)h->room;
        h->awaited -= mark != REPLY_GOES_ON;
        if (mark == REPLY_HAS_FAILED) {
            fail_in_consequence(t);
        } else if (is_sound(t)) {
            note(t, inbox_take(&h->inbox, from.rank, h->room, from.bytes));
        }
        TRY(level > 0 && h->awaited > 0 ? outbox_advance(&h[-1].out, &t->has_moved) : H5READER_OK);
    }
    if (level > 0 && (h->awaited == 0 || !is_sound(t))) {
        outbox_close(&h[-1].out, !is_sound(t));
    }
    return H5READER_OK;
}

static h5reader_status move_replies(two_phase *t) {
    h5reader_status status = H5READER_OK;
    size_t outer = meter_enter(meter_of(t), STATISTIC(exchange_nanoseconds));
    for (size_t level = t->route.level_count; level-- > 0 && status == H5READER_OK;) {
        status = outbox_advance(&t->hops[level].out, &t->has_moved);
        status = status == H5READER_OK ? take_replies(t, level) : status;
    }
    meter_leave(meter_of(t), outer);
    t->is_cut_off |= status != H5READER_OK;
    return status;
}

/* Other aggregators may be waiting for this one to take their replies. Without `overlap`, messages
 * move only while the stream stands still. */
static h5reader_status between_deliveries(void *context, bool *may_deliver) {
    two_phase *t = context;
    const outbox *out = &t->hops[top_level(t)].out;
    double now = t->setup.via->kind->now(t->setup.via);
    bool is_due = now - t->last_poll > SECONDS_BETWEEN_POLLS || !outbox_has_room(out) ||
                  (out->lock == NULL && out->queue.unsent != NULL);
    if (is_due && t->setup.plan->job.settings->overlap) {
        t->last_poll = now;
        TRY(move_replies(t));
    }
    *may_deliver = outbox_has_room(out);
    return failure_raise(&t->first);
}

static void pass_request_on(void *context, uint64_t offset, uint64_t bytes) {
    const stream_setup *streams = &((two_phase *)context)->setup.streams;
    streams->on_request(streams->context, offset, bytes);
}

static h5reader_status start_aggregator(two_phase *t) {
    hop *h = &t->hops[top_level(t)];
    TRY(open_server(t, h));
    t->aggregator =
        (aggregator){&h->book, &h->out, t->setup.streams, t->route.levels[top_level(t)].share,
                     .leaves_pieces = top_level(t) == 0};
    t->aggregator.setup.progress = between_deliveries;
    t->aggregator.setup.on_request = t->setup.streams.on_request != NULL ? pass_request_on : NULL;
    t->aggregator.setup.context = t;
    /* Replies that surely fit need nobody to hold the threads back, so those can deliver them. */
    bool fit = h->out.longest_split_reply == 0;
    for (size_t i = 0; i < h->book.subject_count; i++) {
        fit &= !h->book.subjects[i].read.transfer.dataset->type->info.holds_pointers;
    }
    h->out.lock = t->setup.streams.in_background && fit ? &t->outbox_lock : NULL;
    return H5READER_OK;
}

static void aggregate(two_phase *t) {
    outbox *out = &t->hops[top_level(t)].out;
    bool is_done = out->count == 0;
    if (!out->is_closed && !is_done && is_sound(t)) {
        note(t, aggregator_advance(&t->aggregator, &is_done));
    }
    if (!out->is_closed && (is_done || !is_sound(t))) {
        aggregator_stop(&t->aggregator, t->first.status);
        outbox_close(out, !is_sound(t));
    }
}

static bool replies_are_done(const two_phase *t) {
    bool are_done = true;
    for (size_t level = 0; level < t->route.level_count; level++) {
        are_done &= t->hops[level].awaited == 0 && outbox_is_done(&t->hops[level].out);
    }
    return are_done;
}

/* ---- The sequence ---- */

static void free_hops(two_phase *t) {
    for (hop *h = t->hops; h < t->hops + t->route.level_count; h++) {
        inbox_free(&h->inbox);
        free(h->room);
        relay_free(&h->relay);
        outbox_free(&h->out);
        order_book_free(&h->book);
        *h = (hop){0};
    }
}

static h5reader_status start_own_reads(two_phase *t) {
    TRY(inbox_list_own(&t->hops[0].inbox, t->setup.read_count, &t->own_transfers));
    free_hops(t);
    stream_setup setup = t->setup.streams;
    setup.stand_in = NULL;
    size_t count = t->own_transfers.size / sizeof(transfer);
    return count > 0 ? stream_start(&setup, t->own_transfers.data, count, &t->own_stream)
                     : H5READER_OK;
}

/* The last barrier is over all ranks. If it tells of a failure, all stop there. */
static h5reader_status advance_orders(two_phase *t) {
    for (bool is_done = true; t->level < t->route.level_count; t->level++, t->step = WRITING) {
        TRY(order_at_level(t, &is_done));
        if (!is_done) {
            return H5READER_OK;
        }
    }
    send_queue_free(&t->orders);
    t->stage = t->any_failed ? DONE : REPLYING;
    if (is_sound(t) && t->hops[top_level(t)].out.count > 0) {
        note(t, start_aggregator(t));
    }
    return H5READER_OK;
}

static h5reader_status advance(two_phase *t) {
    TRY(t->stage == ORDERING ? advance_orders(t) : H5READER_OK);
    if (t->stage == REPLYING) {
        aggregate(t);
        TRY(t->is_cut_off ? t->first.status : move_replies(t));
    }
    if (t->stage == REPLYING && replies_are_done(t)) {
        note(t, is_sound(t) ? start_own_reads(t) : H5READER_OK);
        t->stage = READING_OWN;
    }
    if (t->stage == READING_OWN && (t->own_stream == NULL || stream_progress(t->own_stream))) {
        note(t, stream_finish(t->own_stream, t->first.status));
        t->own_stream = NULL;
        t->stage = DONE;
    }
    return H5READER_OK;
}

bool two_phase_advance(two_phase *t, bool *has_moved) {
    size_t outer = meter_enter(meter_of(t), STATISTIC(exchange_nanoseconds));
    h5reader_status status = t->is_cut_off ? H5READER_OK : advance(t);
    meter_leave(meter_of(t), outer);
    note(t, status);
    t->is_cut_off |= status != H5READER_OK;
    *has_moved |= t->has_moved;
    t->has_moved = false;
    return t->stage == DONE || t->is_cut_off;
}

two_phase *two_phase_create(void) {
    two_phase *t = allocate(1, sizeof *t);
    if (t != NULL) {
        memset(t, 0, offsetof(two_phase, hops));
        pthread_mutex_init(&t->outbox_lock, NULL);
        t->stage = DONE;
    }
    return t;
}

void two_phase_start(two_phase *t, const two_phase_setup *setup, h5reader_status status) {
    const batch_plan *plan = setup->plan;
    t->setup = *setup;
    t->setup.streams.held_bytes = &t->request_bytes;
    t->orders.via = setup->via;
    t->stage = ORDERING;
    note(t, status);
    route_choose(&t->route, plan->nodes, &plan->domains, plan->job.settings, setup->via->rank);
    bool is_large = plan->domains.work.wanted_bytes > (double)plan->job.rules->buffer_size;
    for (size_t level = 0; level < t->route.level_count; level++) {
        t->hops[level] = (hop){.out = {.queue = {setup->via, orders_tag(t, level) + 1},
                                       .plan = plan,
                                       .limits = reply_limits_for(plan, &t->route, level),
                                       .sends_early = is_large || t->route.spreads,
                                       .meter = meter_of(t)}};
    }
    meter_raise(meter_of(t), STATISTIC(aggregators), plan->domains.occupied);
}

bool two_phase_is_ordering(const two_phase *t) {
    return t->stage == ORDERING;
}

bool two_phase_is_exchanging(const two_phase *t) {
    return t->stage <= REPLYING;
}

/* Only a rank that nobody is waiting for sleeps long. */
double two_phase_longest_sleep(const two_phase *t) {
    if (t->stage == ORDERING) {
        double in_barrier = t->step == IN_BARRIER ? sweep_longest_sleep(&t->barrier) : LONG_SLEEP;
        return t->takes_orders && in_barrier > SHORT_SLEEP ? SHORT_SLEEP : in_barrier;
    }
    bool is_needed = t->stage != REPLYING || t->aggregator.stream != NULL;
    for (size_t level = 0; level < t->route.level_count && !is_needed; level++) {
        is_needed = !send_queue_is_empty(&t->hops[level].out.queue);
    }
    return is_needed ? SHORT_SLEEP : LONG_SLEEP;
}

size_t two_phase_barrier_count(const two_phase *t) {
    return t->route.level_count;
}

uint64_t two_phase_held_bytes(const two_phase *t) {
    return t->held_bytes + t->aggregator.held_bytes + t->request_bytes;
}

h5reader_status two_phase_finish(two_phase *t, h5reader_status status, bool is_alive) {
    if (t == NULL) {
        return status;
    }
    note(t, status);
    /* Whatever is still being read is abandoned. */
    aggregator_stop(&t->aggregator, H5READER_ERROR_INTERRUPTED);
    (void)stream_finish(t->own_stream, H5READER_ERROR_INTERRUPTED);
    buffer_free(&t->own_transfers);
    status = failure_raise(&t->first);
    if (!two_phase_is_exchanging(t) || !is_alive) {
        send_queue_free(&t->orders);
        free_hops(t);
        pthread_mutex_destroy(&t->outbox_lock);
        free(t);
    }
    return status;
}
