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
                        .threads = c->threads,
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

static bool is_contiguous(const stored_dataset *d) {
    return d->route == ROUTE_FILE && !d->geometry.chunked;
}

static bool fill_the_same_records(const local_read *a, const local_read *b) {
    return a->record_bytes > 0 && a->record_bytes == b->record_bytes &&
           is_contiguous(a->transfer.dataset) && is_contiguous(b->transfer.dataset) &&
           a->transfer.dataset->geometry.unit_count == b->transfer.dataset->geometry.unit_count;
}

size_t columns_in_step(const local_read *reads, size_t count) {
    size_t columns = 1;
    while (columns < smaller(count, MOST_IN_STEP) &&
           fill_the_same_records(reads, reads + columns)) {
        columns++;
    }
    return columns;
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

/* Records that fit the processor's cache stay there from one column to the next. */
static size_t own_columns_in_step(const policy *rules, const local_read *reads, size_t count) {
    bool pays = count > 1 && reads->record_bytes > 0 && !rules->few_requests &&
                rules->shortened_request > 0 &&
                transfer_unit_count(&reads->transfer) > MIB / reads->record_bytes;
    return pays ? columns_in_step(reads, count) : 1;
}

static h5reader_status fill_records(consumer *c, policy rules, const local_read *reads,
                                    size_t count) {
    transfer columns[MOST_IN_STEP];
    for (size_t i = 0; i < count; i++) {
        columns[i] = reads[i].transfer;
    }
    rules.max_request = rules.shortened_request;
    return stream_in_step(c, &rules, columns, count);
}

h5reader_status stream_reads(consumer *c, const policy *rules, const local_read *reads,
                             size_t count) {
    size_t first = 0; /* that has not been read */
    for (size_t next = 0, columns = 0; next < count; next += columns) {
        columns = own_columns_in_step(rules, reads + next, count - next);
        if (columns > 1) {
            TRY(stream(c, rules, reads + first, sizeof *reads, next - first));
            TRY(fill_records(c, *rules, reads + next, columns));
            first = next + columns;
        }
    }
    return stream(c, rules, reads + first, sizeof *reads, count - first);
}
