/* The fast path for contiguous data. */
#include "transfer/requests.h"

enum { SPANS_A_BATCH = 8192 };

static h5reader_range extent_of(const geometry *g, h5reader_range units) {
    return (h5reader_range){g->offset + units.begin * g->element_bytes,
                            g->offset + units.end * g->element_bytes};
}

static h5reader_status fetch_and_deliver(request_list *list, size_t index, size_t worker,
                                         const block *b) {
    const transfer *t = list->transfer;
    unsigned char *memory = NULL;
    TRY(request_buffer(t, worker, list->extents[index].end - list->extents[index].begin, &memory));
    TRY(request_list_fetch(list, index, memory));
    return deliver_block(t, b, &(fetched){.data = memory, .first = b->units.begin});
}

static h5reader_status read_own_span(void *context, size_t index, size_t worker) {
    static const size_t only_client = 0;
    request_list *list = context;
    const transfer *t = list->transfer;
    const geometry *g = &t->dataset->geometry;
    h5reader_range units = {(list->extents[index].begin - g->offset) / g->element_bytes,
                            (list->extents[index].end - g->offset) / g->element_bytes};
    sink *to = t->sinks[0];
    if (to->direct != NULL) {
        const region *wanted = &t->footprints[0].elements;
        uint64_t position = region_count_before(wanted, units.begin);
        uint64_t count = units.end - units.begin;
        if (region_count_before(wanted, units.end) - position == count) {
            atomic_fetch_add_explicit(&to->taken, count, memory_order_relaxed);
            return request_list_fetch(list, index,
                                      is_dry(t) ? NULL : to->direct + position * g->element_bytes);
        }
    }
    return fetch_and_deliver(list, index, worker, &(block){units, false, &only_client, 1});
}

static h5reader_status read_own_spans(const transfer *t, block_planner *planner) {
    size_t capacity = smaller(t->footprints[0].size, SPANS_A_BATCH);
    request_list list = {.transfer = t, .extents = allocate(capacity, sizeof(h5reader_range))};
    h5reader_status status = allocated(list.extents);
    for (bool more = true; more && status == H5READER_OK;) {
        block b;
        request_list_clear(&list);
        while (list.count < capacity && (more = block_planner_next(planner, &b))) {
            request_list_add(&list, extent_of(&t->dataset->geometry, b.units));
        }
        status = run_tasks(t, t->rules->concurrent_requests, request_list_cost(&list), list.count,
                           read_own_span, &list);
    }
    free(list.extents);
    return status;
}

h5reader_status relay_next_span(const transfer *t, block_planner *planner) {
    block b;
    TRY(next_own_block(t, planner, &b));
    if (b.client_count == 0) {
        return H5READER_OK;
    }
    h5reader_range extent = extent_of(&t->dataset->geometry, b.units);
    request_list list = {.transfer = t, .extents = &extent, .count = 1};
    return fetch_and_deliver(&list, 0, 0, &b);
}

h5reader_status transfer_spans(const transfer *t, block_planner *planner) {
    if (t->leave_to_owner == NULL) {
        return read_own_spans(t, planner);
    }
    while (block_planner_upcoming(planner) != NO_INDEX) {
        TRY(relay_next_span(t, planner));
    }
    return H5READER_OK;
}
