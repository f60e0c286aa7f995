/* The first phase: orders climb the route, level by level.
 *
 * A server takes one order from each rank that could send it one, in turn. On a sparse route it
 * takes them from any rank. Sends are synchronous, so a barrier after them then tells it that it
 * has all (Hoefler, Siebert and Lumsdaine's NBX). */
#include "exchange/orders.h"
#include "exchange/rank_state.h"

/* No piece of an order has this size, since orders are made of words. */
enum { END_OF_ORDERS = 1 };

h5reader_status open_server(two_phase *t, hop *h) {
    TRY(order_book_index(&h->book, t->setup.plan, t->setup.reads, t->setup.file));
    TRY(outbox_open(&h->out, &h->book));
    t->held_bytes +=
        h->out.planned_bytes + h->book.words.capacity + h->book.entry_count * sizeof(order_entry);
    return H5READER_OK;
}

/* ---- Sending ---- */

/* A rank orders only if it has room for the replies. */
static h5reader_status write_orders(two_phase *t) {
    size_t level = t->orders.level;
    hop *h = &t->hops[level];
    hop *below = level > 0 ? h - 1 : NULL;
    if (below != NULL && below->out.count > 0) {
        TRY(open_server(t, below));
        TRY(relay_open(&below->relay, &below->book, &below->out,
                       route_share(&t->route, level - 1, t->route.levels[level - 1].share)));
        t->held_bytes += below->relay.held_bytes;
    }
    h->inbox = (inbox){.plan = t->setup.plan,
                       .reads = below != NULL ? below->relay.reads : t->setup.reads,
                       .meter = meter_of(t)};
    order_list list = {t->setup.plan, &t->route, level, &t->orders.queue, .meter = meter_of(t)};
    h5reader_status status = orders_write(
        &list, h->inbox.reads, below != NULL ? below->book.subject_count : t->setup.read_count);
    h->servers = list.servers.data;
    TRY(status);
    if (list.servers.size > 0) {
        h->room_bytes = reply_message_bytes(h->out.limits, list.largest_reply);
        t->held_bytes += h->room_bytes + t->orders.queue.held_bytes;
        TRY(allocated(h->room = allocate(h->room_bytes, 1)));
    }
    h->server_count = list.servers.size / sizeof(int);
    return H5READER_OK;
}

static void begin_level(two_phase *t) {
    ordering *o = &t->orders;
    const route_level *level = &t->route.levels[o->level];
    outbox *out = &t->hops[o->level].out;
    /* Servers take orders in turn, so none may be held back behind another. */
    o->queue.most_in_flight = SIZE_MAX;
    o->queue.tag = t->route.is_sparse ? o->sparse_tag : orders_tag(t, o->level);
    o->takes_orders = level->share != NO_SHARE;
    o->cursor = level->first_rank;
    out->ranks = t->senders + o->listed_senders;
    if (t->route.is_sparse && o->takes_orders) {
        out->ranks = o->sparse_senders =
            allocate((uint64_t)t->setup.plan->domains.work.ranks, sizeof(int));
        note(t, allocated(out->ranks));
    }
    note(t, is_sound(t) ? write_orders(t) : H5READER_OK);
    if (!is_sound(t)) {
        send_queue_free(&o->queue);
        o->unasked = t->route.is_sparse ? o->unasked : route_shares_to_ask(&t->route, o->level);
    }
}

static h5reader_status send_orders(two_phase *t) {
    ordering *o = &t->orders;
    TRY(send_queue_advance(&o->queue, &t->has_moved));
    while (send_queue_is_empty(&o->queue) && o->unasked.begin < o->unasked.end) {
        o->bare = (message){.rank = route_server(&t->route, o->level, o->unasked.begin++),
                            .contents.data = t->piece};
        send_queue_add(&o->queue, &o->bare);
        TRY(send_queue_advance(&o->queue, &t->has_moved));
    }
    return H5READER_OK;
}

/* ---- Taking ---- */

static void take_piece(two_phase *t, envelope piece) {
    ordering *o = &t->orders;
    hop *h = &t->hops[o->level];
    bool is_empty_order = piece.bytes == 0 && !o->is_within_order && !t->route.is_sparse;
    o->is_within_order = piece.bytes == sizeof t->piece;
    if (is_empty_order) {
        return;
    }
    note(t,
         is_sound(t) ? order_book_add(&h->book, piece.rank, t->piece, piece.bytes) : H5READER_OK);
    if (!o->is_within_order && h->out.ranks != NULL) {
        h->out.ranks[h->out.count++] = piece.rank;
        o->listed_senders++;
    }
}

static h5reader_status take_orders(two_phase *t) {
    ordering *o = &t->orders;
    const route_level *level = &t->route.levels[o->level];
    for (bool has_come = true; o->takes_orders;) {
        if (!o->piece.is_posted && !o->is_within_order) {
            o->sender =
                t->route.is_sparse ? ANY_RANK : route_next_sender(&t->route, o->level, &o->cursor);
        }
        envelope from = {o->sender, o->queue.tag, sizeof t->piece};
        TRY(try_receive(t, &o->piece, &from, t->piece, &has_come));
        if (!has_come) {
            break;
        }
        if (from.bytes != END_OF_ORDERS) {
            take_piece(t, from);
        }
        o->takes_orders = from.bytes != END_OF_ORDERS &&
                          (o->is_within_order || o->cursor < level->first_rank + level->rank_count);
    }
    return H5READER_OK;
}

/* ---- The end of a sparse exchange ---- */

static void merge_failures(sweep *s, size_t incoming_bytes) {
    (void)incoming_bytes;
    *(bool *)s->value |= *(const bool *)s->incoming;
}

/* An aggregator with no room to list its clients could not answer them. So the barrier also tells
 * whether any rank has failed, and then nobody replies. */
static h5reader_status pass_barrier(two_phase *t) {
    ordering *o = &t->orders;
    if (o->step == SENDING && send_queue_is_empty(&o->queue)) {
        o->step = IN_BARRIER;
        o->any_failed = !is_sound(t);
        o->barrier = (sweep){.via = t->setup.via,
                             .tag = t->setup.first_tag + BARRIER_TAG,
                             .radix = WIDE_TREE,
                             .value = &o->any_failed,
                             .size = sizeof(bool),
                             .room = sizeof(bool),
                             .merge = merge_failures,
                             .incoming = &o->child_failed};
    }
    TRY(o->step == IN_BARRIER ? sweep_advance(&o->barrier, &t->has_moved) : H5READER_OK);
    if (o->step != IN_BARRIER || !o->barrier.is_done) {
        return H5READER_OK;
    }
    o->step = DRAINING;
    if (o->any_failed) {
        fail_in_consequence(t);
    }
    /* All orders have been matched by now, so an aggregator's own message is the last that it
     * takes. That ends its posted receive, which not every transport can cancel. */
    if (o->takes_orders) {
        o->bare =
            (message){.rank = t->setup.via->rank, .contents = {&o->any_failed, END_OF_ORDERS, 0}};
        send_queue_add(&o->queue, &o->bare);
    }
    return H5READER_OK;
}

h5reader_status advance_ordering(two_phase *t, bool *is_done) {
    ordering *o = &t->orders;
    for (*is_done = false; o->level < t->route.level_count; o->level++, o->step = WRITING) {
        if (o->step == WRITING) {
            begin_level(t);
            o->step = t->route.is_sparse ? SENDING : DRAINING;
        }
        TRY(send_orders(t));
        TRY(take_orders(t));
        TRY(pass_barrier(t));
        if (o->step != DRAINING || o->takes_orders || !send_queue_is_empty(&o->queue)) {
            return H5READER_OK;
        }
        send_queue_free(&o->queue);
    }
    *is_done = true;
    return H5READER_OK;
}
