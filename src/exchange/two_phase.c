#include "exchange/rank_state.h"
#include "ranks/waiting.h"

#include <math.h>

/* While an aggregator has room for its replies, it works for as long as its last look at the
 * messages took, within these limits. Where ranks share a core, a look gives that core away. */
#define LEAST_SECONDS_BETWEEN_POLLS 1e-4
#define MOST_SECONDS_BETWEEN_POLLS 2e-3

enum { REPLIES_IN_FLIGHT = 256 };

/* ---- Replies ---- */

static bool awaits_replies(const hop *h) {
    return h->ended_replies < h->server_count;
}

/* To post a receive from any rank, MPI looks at every rank's queue. So where servers have room for
 * all their replies, and lose nothing by waiting, they are heard one after another. All ranks take
 * them in the same order, so that cannot deadlock even if some have less room. */
static int next_server(const two_phase *t, const hop *h) {
    const domains *d = &t->setup.plan->domains;
    bool have_room = d->work.sent_bytes / (double)d->count <= (double)h->out.limits.all / 2;
    return have_room || h->server_count == 1 ? h->servers[h->ended_replies] : ANY_RANK;
}

/* A relay takes a reply only while it has room to pass it on. The first level always takes them, so
 * every level drains in the end. */
static h5reader_status take_replies(two_phase *t, size_t level) {
    hop *h = &t->hops[level];
    while (awaits_replies(h) && (level == 0 || h->reply.is_posted || outbox_has_room(&h[-1].out))) {
        bool has_come = false;
        envelope from = {next_server(t, h), h->out.queue.tag, h->room_bytes};
        TRY(try_receive(t, &h->reply, &from, h->room, &has_come));
        if (!has_come) {
            break;
        }
        reply_mark mark = *(const reply_mark *)h->room;
        h->ended_replies += mark != REPLY_GOES_ON;
        if (mark == REPLY_HAS_FAILED) {
            fail_in_consequence(t);
        } else if (is_sound(t)) {
            note(t, inbox_take(&h->inbox, from.rank, h->room, from.bytes));
        }
        TRY(level > 0 && awaits_replies(h) ? outbox_advance(&h[-1].out, &t->has_moved)
                                           : H5READER_OK);
    }
    if (level > 0 && (!awaits_replies(h) || !is_sound(t))) {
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

/* While threads fill replies that will leave whole, the other aggregators are most likely doing the
 * same. To look for theirs would only take time from the program, or its core from it. */
static bool has_nothing_to_move(const two_phase *t) {
    const outbox *out = &t->hops[0].out;
    return t->route.level_count == 1 && out->lock != NULL && !out->is_closed && !out->sends_early;
}

/* Other aggregators may be waiting for this one to take their replies. Without `overlap`, messages
 * move only while the stream stands still. */
static h5reader_status between_deliveries(void *context, bool *may_deliver) {
    two_phase *t = context;
    const outbox *out = &t->hops[top_level(t)].out;
    const transport *via = t->setup.via;
    double now = via->kind->now(via);
    bool is_due = now > t->next_poll || !outbox_has_room(out) ||
                  (out->lock == NULL && out->queue.unsent != NULL);
    if (is_due && !has_nothing_to_move(t) && t->setup.plan->job.settings->overlap) {
        TRY(move_replies(t));
        double end = via->kind->now(via);
        t->next_poll =
            end + fmin(fmax(end - now, LEAST_SECONDS_BETWEEN_POLLS), MOST_SECONDS_BETWEEN_POLLS);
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
        are_done &= !awaits_replies(&t->hops[level]) && outbox_is_done(&t->hops[level].out);
    }
    return are_done;
}

/* ---- The sequence ---- */

static void free_hops(two_phase *t) {
    for (hop *h = t->hops; h < t->hops + t->route.level_count; h++) {
        inbox_free(&h->inbox);
        free(h->room);
        free(h->servers);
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

static h5reader_status advance_orders(two_phase *t) {
    bool is_done = false;
    TRY(advance_ordering(t, &is_done));
    if (is_done) {
        t->stage = t->orders.any_failed ? DONE : REPLYING;
        bool aggregates = is_sound(t) && t->hops[top_level(t)].out.count > 0;
        note(t, aggregates ? start_aggregator(t) : H5READER_OK);
    }
    return H5READER_OK;
}

static h5reader_status advance(two_phase *t) {
    TRY(t->stage == ORDERING ? advance_orders(t) : H5READER_OK);
    if (t->stage == REPLYING) {
        aggregate(t);
        TRY(t->is_cut_off ? t->first.status : H5READER_OK);
        TRY(has_nothing_to_move(t) ? H5READER_OK : move_replies(t));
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
    t->orders.queue.via = setup->via;
    t->stage = ORDERING;
    note(t, status);
    route_choose(&t->route, plan->nodes, &plan->domains, plan->job.settings, setup->via->rank);
    /* A rank can be one sparse exchange ahead of an aggregator that still takes any rank's orders.
     */
    if (t->route.is_sparse) {
        t->orders.sparse_tag = setup->first_tag + SPARSE_TAGS + (int)((*setup->sparse_count)++ % 2);
    }
    bool is_large = plan->domains.work.wanted_bytes > (double)plan->job.rules->buffer_size;
    for (size_t level = 0; level < t->route.level_count; level++) {
        t->hops[level] = (hop){.out = {.queue = {setup->via, orders_tag(t, level) + 1,
                                                 .most_in_flight = REPLIES_IN_FLIGHT},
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
        const ordering *o = &t->orders;
        double seconds = o->step == IN_BARRIER ? sweep_longest_sleep(&o->barrier) : LONG_SLEEP;
        return o->takes_orders && seconds > SHORT_SLEEP ? SHORT_SLEEP : seconds;
    }
    bool is_needed = t->stage != REPLYING || t->aggregator.stream != NULL;
    for (size_t level = 0; level < t->route.level_count && !is_needed; level++) {
        is_needed = !send_queue_is_empty(&t->hops[level].out.queue);
    }
    return is_needed ? SHORT_SLEEP : LONG_SLEEP;
}

bool two_phase_has_barrier(const two_phase *t) {
    return t->route.is_sparse;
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
        send_queue_free(&t->orders.queue);
        free(t->orders.sparse_senders);
        free_hops(t);
        pthread_mutex_destroy(&t->outbox_lock);
        free(t);
    }
    return status;
}
