#include "transfer/stream.h"

#include "transfer/dry_run.h"
#include "transfer/merging.h"
#include "transfer/resolvers.h"
#include "transfer/small_read.h"

/* Only the calling thread can find chunks, so a stream in the background takes a list long enough
 * for all of them, as far as the queue has memory for that. */
enum { ITEMS_A_LIST = 8192, FEWEST_ITEMS_A_LIST = 64 };
#define BYTES_AN_ITEM (2 * (sizeof(work_item) + sizeof(storage_request)))

/* While it is tuned, each list is longer than the last. Threads idle at a list's end, so once the
 * costs are known a list has many times the requests that are in flight. */
enum { FIRST_LIST_ITEMS = 8, LIST_GROWTH = 4, FEWEST_ROUNDS = 8 };
#define FIRST_LIST_BYTES (256 * KIB)

enum { MOST_IN_STEP = 16 };

struct stream {
    submission submission;
    stream_setup setup;
    policy rules;
    work_list list;
    fetcher fetcher;
    const transfer *next, *end; /* that have not been opened */
    size_t open_count;
    uint64_t most_items, most_bytes; /* of the next list */
    uint64_t list_bytes;             /* taken from the queue */
    bool is_ramping;

    /* These are not zeroed at the start. */
    resolver *open[MOST_IN_STEP]; /* one, or the columns that go in step */
    failure failure;
};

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

/* ---- Columns that fill records go in step, so that each record is written in one visit ---- */

static bool is_contiguous(const stored_dataset *d) {
    return d->route == ROUTE_FILE && !d->geometry.chunked;
}

static bool fill_the_same_records(const transfer *a, const transfer *b) {
    return a->record_bytes == b->record_bytes &&
           (a->dataset != b->dataset || a->used_bytes.end == 0) && is_contiguous(a->dataset) &&
           is_contiguous(b->dataset) &&
           a->dataset->geometry.unit_count == b->dataset->geometry.unit_count;
}

/* How many transfers go together, from the next on. Records that fit the processor's cache stay
 * there from one column to the next anyway. */
static size_t count_columns(const stream *s) {
    const transfer *first = s->next;
    size_t most = smaller((size_t)(s->end - first), MOST_IN_STEP);
    size_t count = 1;
    if (most > 1 && first->record_bytes > 0 && s->rules.least_column_request > 0 &&
        transfer_unit_count(first) > MIB / first->record_bytes) {
        while (count < most && fill_the_same_records(first, first + count)) {
            count++;
        }
    }
    return count;
}

/* `t` is the one that was next, and `columns` how many go in step with it. */
static h5reader_status open_transfer(stream *s, transfer t, size_t columns) {
    void *joined = NULL;
    if (columns > 1) {
        t.longest_request =
            larger(s->rules.columns_request / columns, s->rules.least_column_request);
    } else if (s->next < s->end) {
        TRY(join_fields(&t, &s->next, s->end, &joined));
    }
    resolver *opened = NULL;
    h5reader_status status = open_any(&t, &s->list, &opened);
    if (opened == NULL) {
        free(joined);
    } else {
        opened->owned = joined;
        s->open[s->open_count++] = opened;
    }
    return stored_blame(t.dataset, status);
}

static uint64_t next_row(const resolver *column) {
    return block_planner_upcoming(&((const planning_resolver *)column)->planner);
}

/* Columns give one item at a time, and the one that is furthest behind goes next. */
static h5reader_status resume_one(stream *s) {
    work_list *list = &s->list;
    size_t next = 0;
    for (size_t i = 1; i < s->open_count; i++) {
        next = next_row(s->open[i]) < next_row(s->open[next]) ? i : next;
    }
    resolver *r = s->open[next];
    TRY(stored_blame(r->transfer.dataset,
                     resolver_resume(r, list, list->keeps_order ? 1 : SIZE_MAX)));
    if (r->is_done) {
        work_list_retire(list, r);
        s->open[next] = s->open[--s->open_count];
    }
    return H5READER_OK;
}

/* ---- From one list to the next ---- */

static bool has_more(const stream *s) {
    return s->open_count > 0 || s->next < s->end;
}

static h5reader_status fill_list(stream *s) {
    work_list *list = &s->list;
    while (has_more(s) && work_list_room(list) > 0) {
        if (s->open_count > 0) {
            TRY(resume_one(s));
            continue;
        }
        size_t count = count_columns(s);
        if ((count > 1 || list->keeps_order) && work_item_count(list) > 0) {
            break;
        }
        list->keeps_order = count > 1;
        for (size_t i = 0; i < count; i++) {
            const transfer *t = s->next++;
            TRY(t->client_count > 0 ? open_transfer(s, *t, count) : H5READER_OK);
        }
    }
    return H5READER_OK;
}

/* The step that follows each list of a tuned stream. */
static void tune(stream *s) {
    request_times recent = fetcher_take_times(&s->fetcher);
    s->rules = s->setup.tune(s->setup.context, &recent);
    if (!s->is_ramping) {
        return;
    }
    s->most_items = smaller(s->most_items * LIST_GROWTH, ITEMS_A_LIST);
    s->most_bytes = saturating_product(s->most_bytes, LIST_GROWTH);
    if (s->rules.costs.has_latency && s->rules.costs.has_bandwidth) {
        uint64_t in_flight = saturating_product(s->rules.max_request, s->rules.concurrent_requests);
        s->most_bytes = larger(s->most_bytes, saturating_product(in_flight, FEWEST_ROUNDS));
    }
}

static h5reader_status refill(submission *self, bool is_caller) {
    stream *s = (stream *)self;
    work_list *list = &s->list;
    if (work_request_count(list) > 0) {
        list->memory.requests.size = 0;
        TRY(work_list_confirm(list, H5READER_OK));
        if (s->setup.tune != NULL) {
            tune(s);
        }
    }
    list->is_on_calling_thread = is_caller;
    list->awaits_caller = !is_caller && list->holds_source_datasets;
    if (list->awaits_caller) {
        return H5READER_OK;
    }
    work_list_clear(list);
    if (!has_more(s)) {
        return H5READER_OK;
    }
    list->capacity = s->most_items;
    list->byte_capacity = s->most_bytes;
    size_t outer = meter_enter(list->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = fill_list(s);
    while (status == H5READER_OK && work_item_count(list) == 0 && !list->awaits_caller &&
           (has_more(s) || list->retired != NULL)) {
        work_list_clear(list);
        status = fill_list(s);
    }
    if (status == H5READER_OK && work_item_count(list) > 0) {
        list->awaits_caller = false;
        status = make_requests(list);
    }
    meter_leave(list->meter, outer);
    return status;
}

/* ---- A stream's life ---- */

static void prepare_for_background(stream *s) {
    uint64_t items = 0;
    bool holds_values = false;
    for (const transfer *t = s->next; t < s->end; t++) {
        route way = t->dataset->route;
        holds_values |= way == ROUTE_HEAP || way == ROUTE_MAPPED;
        items = saturating_sum(items, is_contiguous(t->dataset) ? 1 : transfer_unit_count(t));
        s->is_ramping &= is_contiguous(t->dataset);
        /* Owners should hear at once which pieces are left to them. */
        s->list.awaits_caller |=
            !is_contiguous(t->dataset) || (t->client_count > 0 && t->sinks[0]->leave != NULL);
    }
    s->list_bytes = queue_take_list_bytes(
        s->setup.queue, saturating_product(saturating_sum(items, ITEMS_A_LIST), BYTES_AN_ITEM));
    s->most_items = larger(s->list_bytes / BYTES_AN_ITEM, FEWEST_ITEMS_A_LIST);
    s->submission.buffer_bytes =
        holds_values ? s->rules.buffer_size : s->rules.max_request * s->rules.concurrent_requests;
}

static void start(stream *s, const stream_setup *setup, const transfer *transfers, size_t count) {
    memset(s, 0, offsetof(stream, open));
    s->failure.status = H5READER_OK;
    s->setup = *setup;
    s->rules = *setup->rules;
    s->next = transfers;
    s->end = count > 0 ? transfers + count : transfers;
    s->most_items = ITEMS_A_LIST;
    s->is_ramping = setup->tune != NULL;

    s->list.rules = &s->rules;
    s->list.meter = setup->meter;
    s->list.queue = setup->queue;
    s->list.cache = setup->queue != NULL ? queue_cache(setup->queue) : NULL;
    s->list.codecs_may_fetch = setup->queue != NULL && setup->stand_in == NULL;
    s->list.open_any = open_any;
    s->list.progress = setup->queue != NULL ? setup->progress : NULL;
    s->list.context = setup->context;

    s->fetcher.list = &s->list;
    s->fetcher.own = setup->own;
    s->fetcher.stand_in = setup->stand_in;
    s->fetcher.is_timed = setup->tune != NULL || setup->times != NULL;

    submission *queued = &s->submission;
    queued->queue = setup->queue;
    queued->fetcher = &s->fetcher;
    queued->refill = refill;
    queued->in_background = setup->in_background && setup->queue != NULL;
    queued->failure = &s->failure;
    if (queued->in_background) {
        prepare_for_background(s);
    }
    s->most_items = s->is_ramping ? FIRST_LIST_ITEMS : s->most_items;
    s->most_bytes = s->is_ramping ? FIRST_LIST_BYTES : UINT64_MAX;
}

static h5reader_status count_lists(stream *s) {
    for (;;) {
        TRY(refill(&s->submission, true));
        if (work_request_count(&s->list) == 0) {
            return H5READER_OK;
        }
        TRY(count_list(&s->list, &s->setup));
    }
}

static void submit(stream *s) {
    if (s->setup.queue != NULL) {
        queue_submit(&s->submission, s->list.awaits_caller);
    } else {
        failure_keep_first(&s->failure, count_lists(s));
    }
}

static h5reader_status finish(stream *s, h5reader_status status) {
    if (s->setup.queue != NULL) {
        status = queue_finish(&s->submission, status);
    } else if (status == H5READER_OK) {
        status = failure_raise(&s->failure);
    }
    if (s->list_bytes > 0) {
        queue_return_list_bytes(s->setup.queue, s->list_bytes);
    }
    if (submission_is_torn(&s->submission)) {
        return status;
    }
    if (s->setup.times != NULL) {
        request_times recent = fetcher_take_times(&s->fetcher);
        request_times_add(s->setup.times, &recent);
    }
    if (status != H5READER_OK) {
        status = work_list_confirm(&s->list, status);
        while (s->open_count > 0) {
            work_list_retire(&s->list, s->open[--s->open_count]);
        }
        work_list_clear(&s->list);
    }
    list_memory_free(&s->list.memory);
    return status;
}

h5reader_status stream_start(const stream_setup *setup, const transfer *transfers, size_t count,
                             stream **started) {
    *started = allocate(1, sizeof **started);
    TRY(allocated(*started));
    start(*started, setup, transfers, count);
    submit(*started);
    return H5READER_OK;
}

bool stream_progress(stream *s) {
    return s->setup.queue == NULL || queue_progress(&s->submission);
}

h5reader_status stream_finish(stream *s, h5reader_status so_far) {
    h5reader_status status = s != NULL ? finish(s, so_far) : so_far;
    free(s);
    return status;
}

h5reader_status stream_run(const stream_setup *setup, const transfer *transfers, size_t count) {
    h5reader_status status = H5READER_OK;
    if (count == 1 && try_small_read(setup, transfers, &status)) {
        return status;
    }
    stream s;
    start(&s, setup, transfers, count);
    submit(&s);
    return finish(&s, H5READER_OK);
}
