#include "transfer/stream.h"

#include "transfer/heap_values.h"
#include "transfer/mapped.h"
#include "transfer/merging.h"
#include "transfer/resolvers.h"

enum { ITEMS_A_LIST = 8192 };

static h5reader_status open_any(const transfer *t, work_list *list, resolver **opened) {
    switch (t->dataset->route) {
    case ROUTE_FILE:
        return t->dataset->geometry.chunked ? resolve_chunked(t, list, opened)
                                            : resolve_contiguous(t, list, opened);
    case ROUTE_FILL:
    case ROUTE_MEMORY:
        return resolve_in_memory(t, list, opened);
    case ROUTE_MAPPED:
        return resolve_mapped(t, list, opened);
    case ROUTE_HEAP:
        return resolve_heap_values(t, list, opened);
    default:
        return resolve_through_hdf5(t, list, opened);
    }
}

static void size_next_list(const consumer *c) {
    c->list->capacity = c->most_items > 0 ? smaller(c->most_items, ITEMS_A_LIST) : ITEMS_A_LIST;
    c->list->byte_capacity = c->most_bytes > 0 ? c->most_bytes : UINT64_MAX;
}

static work_list *start_stream(const consumer *c, const policy *rules) {
    work_list *list = c->list;
    *list = (work_list){.rules = rules,
                        .meter = c->meter,
                        .cache = c->cache,
                        .codecs_may_fetch = c->codecs_may_fetch,
                        .open_any = open_any,
                        .items = list->items,
                        .clients = list->clients,
                        .requests = list->requests};
    size_next_list(c);
    return list;
}

static h5reader_status run_list(consumer *c, h5reader_status (*make_requests)(work_list *)) {
    if (work_item_count(c->list) > 0) {
        TRY(make_requests(c->list));
        TRY(c->consume(c, c->list));
    }
    work_list_clear(c->list);
    size_next_list(c);
    return H5READER_OK;
}

static h5reader_status resolve_all(consumer *c, const transfer *t, resolver **r) {
    TRY(stored_blame(t->dataset, open_any(t, c->list, r)));
    while (!(*r)->is_done) {
        if (work_list_room(c->list) == 0) {
            TRY(run_list(c, merge_into_requests));
        }
        TRY(stored_blame(t->dataset, (*r)->kind->resume(*r, c->list)));
    }
    return H5READER_OK;
}

/* Each transfer lies `stride` bytes after the one before. */
static h5reader_status stream(consumer *c, const policy *rules, const void *transfers,
                              size_t stride, size_t count) {
    work_list *list = start_stream(c, rules);
    size_t outer = meter_enter(c->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        resolver *r = NULL;
        const transfer *t = (const transfer *)((const char *)transfers + i * stride);
        status = t->client_count > 0 ? resolve_all(c, t, &r) : status;
        work_list_retire(list, r);
    }
    if (status == H5READER_OK) {
        status = run_list(c, merge_into_requests);
    }
    work_list_clear(list);
    meter_leave(c->meter, outer);
    return status;
}

h5reader_status stream_transfers(consumer *c, const policy *rules, const transfer *transfers,
                                 size_t count) {
    return stream(c, rules, transfers, sizeof *transfers, count);
}

h5reader_status stream_reads(consumer *c, const policy *rules, const local_read *reads,
                             size_t count) {
    return stream(c, rules, reads, sizeof *reads, count);
}

bool can_go_in_step(const stored_dataset *a, const stored_dataset *b) {
    return a->route == ROUTE_FILE && b->route == ROUTE_FILE && !a->geometry.chunked &&
           !b->geometry.chunked && a->geometry.unit_count == b->geometry.unit_count;
}

static uint64_t next_row(const resolver *column) {
    return column != NULL ? block_planner_upcoming(&((const planning_resolver *)column)->planner)
                          : NO_INDEX;
}

/* Takes one item at a time, from the column that is furthest behind. */
static h5reader_status resolve_in_step(consumer *c, resolver *const *columns, size_t count) {
    for (;;) {
        resolver *hindmost = NULL;
        for (size_t i = 0; i < count; i++) {
            hindmost = next_row(columns[i]) < next_row(hindmost) ? columns[i] : hindmost;
        }
        if (hindmost == NULL) {
            return run_list(c, list_as_requests);
        }
        size_next_list(c);
        if (work_list_room(c->list) == 0) {
            TRY(run_list(c, list_as_requests));
        }
        c->list->capacity = work_item_count(c->list) + 1;
        TRY(hindmost->kind->resume(hindmost, c->list));
    }
}

h5reader_status stream_in_step(consumer *c, const policy *rules, const transfer *columns,
                               size_t count) {
    work_list *list = start_stream(c, rules);
    resolver *resolvers[MOST_IN_STEP] = {0};
    size_t outer = meter_enter(c->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        if (columns[i].client_count > 0) {
            status = resolve_contiguous(&columns[i], list, &resolvers[i]);
        }
    }
    if (status == H5READER_OK) {
        status = resolve_in_step(c, resolvers, count);
    }
    for (size_t i = 0; i < count; i++) {
        work_list_retire(list, resolvers[i]);
    }
    work_list_clear(list);
    meter_leave(c->meter, outer);
    return status;
}
