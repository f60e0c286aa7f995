#include "transfer/executor.h"

#include "base/stopping.h"

/* Costs are in bytes copied. Decoding a byte takes about as long as copying 8. */
enum { DECODING_COST = 8 };

static h5reader_status run_tasks(execution *e, size_t most_workers, uint64_t cost, size_t count,
                                 pool_task task, void *context) {
    size_t workers = smaller(workers_for(cost, most_workers), count);
    h5reader_status status = pool_run(&e->workspace->threads, workers, count, task, context);
    meter_raise(e->base.meter, STATISTIC(threads),
                smaller(workers, pool_size(e->workspace->threads)));
    return status;
}

static h5reader_status blame(const work_item *item, h5reader_status status) {
    return status == H5READER_OK ? status : stored_blame(item->resolver->transfer.dataset, status);
}

static bool needs_calling_thread(const work_list *list, const source_request *r) {
    return work_items(list)[r->first_item].resolver->kind->needs_calling_thread;
}

/* Into the output if its one item is read in place, and else into the buffer of worker `slot`. */
static h5reader_status fetch(execution *e, size_t index, size_t slot, unsigned char **bytes) {
    const work_list *list = e->base.list;
    const source_request *r = &work_requests(list)[index];
    const work_item *first = &work_items(list)[r->first_item];
    *bytes = NULL;
    TRY(check_for_stop());
    if (r->source == NULL) {
        return H5READER_OK;
    }
    if (first->in_place) {
        const transfer *t = &first->resolver->transfer;
        *bytes = t->sinks[0]->direct + first->position * t->dataset->geometry.element_bytes;
    } else {
        *bytes = workspace_buffer(e->workspace, slot, r->extent.end - r->extent.begin);
    }
    TRY(blame(first, allocated(*bytes)));
    e->workspace->workers[slot].requests++;
    e->workspace->workers[slot].bytes_read += r->extent.end - r->extent.begin;
    return blame(first, fetch_request(&e->fetcher, index, *bytes));
}

/* `bytes` hold the item's request. */
static h5reader_status decode(execution *e, work_item *item, const source_request *r,
                              const unsigned char *bytes, size_t worker, fetched *out) {
    const resolver_kind *kind = item->resolver->kind;
    bytes = bytes != NULL ? bytes + (item->extent.begin - r->extent.begin) : NULL;
    *out = (fetched){.data = bytes, .first = item->first_element};
    if (kind->decode == NULL) {
        return H5READER_OK;
    }
    TRY(check_for_stop());
    size_t outer = meter_enter(e->base.meter, STATISTIC(decode_nanoseconds));
    h5reader_status status =
        kind->decode(e->base.list, item, bytes, &e->workspace->workers[worker], out);
    meter_leave(e->base.meter, outer);
    return blame(item, status);
}

static h5reader_status deliver(execution *e, const work_item *item, const fetched *from,
                               size_t worker) {
    const resolver_kind *kind = item->resolver->kind;
    size_t outer = meter_enter(e->base.meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = kind->deliver != NULL ? kind->deliver(e->base.list, item, from,
                                                                   &e->workspace->workers[worker])
                                                   : deliver_to_clients(e->base.list, item, from);
    meter_leave(e->base.meter, outer);
    return blame(item, status);
}

/* One thread takes a request from the file to the sinks, while it is in the processor's cache. */
static h5reader_status serve_request(execution *e, size_t index, size_t worker) {
    const source_request *r = &work_requests(e->base.list)[index];
    unsigned char *bytes = NULL;
    TRY(fetch(e, index, worker, &bytes));
    for (size_t i = r->first_item; i < r->end_item; i++) {
        work_item *item = &work_items(e->base.list)[i];
        fetched from;
        TRY(decode(e, item, r, bytes, worker, &from));
        TRY(deliver(e, item, &from, worker));
    }
    return H5READER_OK;
}

static h5reader_status serve_on_any_thread(void *context, size_t index, size_t worker) {
    execution *e = context;
    return needs_calling_thread(e->base.list, &work_requests(e->base.list)[index])
               ? H5READER_OK
               : serve_request(e, index, worker);
}

/* Requests that are in memory together, each in the buffer of one worker. Where requests are few
 * and large, the threads share out a round's items instead of the requests. */
typedef struct {
    execution *execution;
    size_t first_request, request_count;
    size_t first_item; /* of those being decoded */
    unsigned char *bytes[MAX_THREADS];
    fetched decoded[MAX_THREADS]; /* until the calling thread has delivered them */
} request_round;

static h5reader_status fetch_for_round(void *context, size_t index, size_t worker) {
    (void)worker;
    request_round *round = context;
    return fetch(round->execution, round->first_request + index, index, &round->bytes[index]);
}

static h5reader_status decode_in_round(const request_round *round, size_t index, size_t worker,
                                       fetched *out) {
    const work_list *list = round->execution->base.list;
    const source_request *requests = work_requests(list) + round->first_request;
    size_t item = round->first_item + index;
    size_t slot = 0;
    while (item >= requests[slot].end_item) {
        slot++;
    }
    return decode(round->execution, &work_items(list)[item], &requests[slot], round->bytes[slot],
                  worker, out);
}

static h5reader_status deliver_in_round(const request_round *round, size_t index,
                                        const fetched *from, size_t worker) {
    const work_item *item = &work_items(round->execution->base.list)[round->first_item + index];
    return item->resolver->kind->needs_calling_thread
               ? H5READER_OK
               : deliver(round->execution, item, from, worker);
}

static h5reader_status decode_and_deliver(void *context, size_t index, size_t worker) {
    fetched from;
    TRY(decode_in_round(context, index, worker, &from));
    return deliver_in_round(context, index, &from, worker);
}

static h5reader_status decode_and_keep(void *context, size_t index, size_t worker) {
    (void)worker;
    request_round *round = context;
    return decode_in_round(round, index, index, &round->decoded[index]);
}

static uint64_t cost_of_items(const work_list *list, size_t first, size_t end) {
    uint64_t cost = 0;
    for (const work_item *item = work_items(list) + first; item < work_items(list) + end; item++) {
        const transfer *t = &item->resolver->transfer;
        const geometry *g = &t->dataset->geometry;
        uint64_t copied = item->extent.end - item->extent.begin;
        if (item->source == NULL) { /* no more than is wanted */
            copied =
                smaller(g->unit_bytes, t->footprints->size * t->client_count * g->element_bytes);
        }
        cost += copied + item->decoded_bytes * DECODING_COST;
    }
    return cost;
}

static h5reader_status finish_round(execution *e, request_round *round, size_t end_item) {
    const work_list *list = e->base.list;
    size_t threads = list->rules->threads;
    uint64_t cost = cost_of_items(list, round->first_item, end_item);
    if (!list->needs_calling_thread) {
        return run_tasks(e, threads, cost, end_item - round->first_item, decode_and_deliver, round);
    }
    for (size_t count = 0; round->first_item < end_item; round->first_item += count) {
        count = smaller(threads, end_item - round->first_item);
        TRY(run_tasks(e, count, cost, count, decode_and_keep, round));
        for (size_t i = 0; i < count; i++) {
            TRY(deliver_in_round(round, i, &round->decoded[i], 0));
        }
    }
    return H5READER_OK;
}

static h5reader_status serve_in_rounds(execution *e, uint64_t fetching_cost) {
    const work_list *list = e->base.list;
    const source_request *requests = work_requests(list);
    request_round round;
    round.execution = e;
    for (size_t first = 0; first < work_request_count(list); first += round.request_count) {
        size_t count = smaller(list->rules->concurrent_requests, work_request_count(list) - first);
        round.first_request = first;
        round.request_count = count;
        round.first_item = requests[first].first_item;
        TRY(run_tasks(e, count, fetching_cost, count, fetch_for_round, &round));
        TRY(finish_round(e, &round, requests[first + count - 1].end_item));
    }
    return H5READER_OK;
}

static h5reader_status serve_list(execution *e, work_list *list) {
    const policy *rules = list->rules;
    size_t count = work_request_count(list);
    TRY(workspace_provide_workers(e->workspace,
                                  larger(rules->threads, rules->concurrent_requests)));
    bool decodes = false;
    for (size_t i = 0; i < work_item_count(list); i++) {
        work_item *item = &work_items(list)[i];
        decodes |= item->decoded_bytes > 0;
        e->workspace->largest_decoded = larger(e->workspace->largest_decoded, item->decoded_bytes);
        if (item->in_place) { /* here, since threads would queue for the sink's count */
            const transfer *t = &item->resolver->transfer;
            sink_count(t->sinks[0], (item->extent.end - item->extent.begin) /
                                        t->dataset->geometry.element_bytes);
            item->client_count = 0;
        }
    }
    fetcher_start(&e->fetcher, list);
    uint64_t request_cost = count * rules->request_cost;
    if (list->needs_calling_thread || (rules->few_requests && decodes)) {
        TRY(serve_in_rounds(e, request_cost + e->fetcher.bytes));
    } else {
        uint64_t cost = request_cost + cost_of_items(list, 0, work_item_count(list));
        TRY(run_tasks(e, rules->concurrent_requests, cost, count, serve_on_any_thread, e));
    }
    for (size_t i = 0; i < count; i++) {
        if (needs_calling_thread(list, &work_requests(list)[i])) {
            TRY(serve_request(e, i, 0));
        }
    }
    return H5READER_OK;
}

static h5reader_status execute_list(consumer *self, work_list *list) {
    workspace *w = ((execution *)self)->workspace;
    h5reader_status status = serve_list((execution *)self, list);
    for (size_t i = 0; i < w->worker_count; i++) {
        meter_add(self->meter, STATISTIC(requests), w->workers[i].requests);
        meter_add(self->meter, STATISTIC(bytes_read), w->workers[i].bytes_read);
        w->workers[i].requests = w->workers[i].bytes_read = 0;
    }
    return status;
}

h5reader_status execution_begin(execution *e, executor *owner, meter *m) {
    *e = (execution){.base = {.consume = execute_list,
                              .meter = m,
                              .cache = owner->cache.capacity > 0 ? &owner->cache : NULL},
                     .owner = owner};
    TRY(workspace_take(owner, &e->workspace));
    e->base.list = &e->workspace->list;
    e->base.threads = &e->workspace->threads;
    return H5READER_OK;
}

void execution_end(execution *e, const policy *rules) {
    workspace_give_back(e->owner, e->workspace, rules->buffer_size);
}
