/* The blocking interface, for callers that have not yet moved to transfer/stream.h. */
#ifndef H5READER_TRANSFER_EXECUTOR_H
#define H5READER_TRANSFER_EXECUTOR_H

#include "base/linux.h"
#include "transfer/stream.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef struct {
    h5reader_status (*before_request)(void *context, storage **source);
    void *context;
    bool is_timed;
    request_times times;
} old_fetcher;

typedef struct {
    request_queue *queue;
    meter *meter;
    uint64_t held_bytes;
    old_fetcher *hooks;
    void (*on_request)(void *context, uint64_t offset, uint64_t bytes);
    void *context;
} consumer;

typedef struct {
    consumer base;
    old_fetcher fetcher;
} execution;

typedef struct {
    consumer base;
    int list;
} dry_run;

#define work_list_free(list) (void)(list)
#define fetcher_take_times(f) ((f)->times)
#define MOST_IN_STEP 16

static inline void dry_run_start(dry_run *run, void (*on_request)(void *, uint64_t, uint64_t),
                                 void *context) {
    *run = (dry_run){.base = {.on_request = on_request, .context = context}};
}

static inline h5reader_status execution_begin(execution *e, request_queue **queue, meter *m) {
    *e = (execution){.base = {.queue = *queue, .meter = m, .hooks = &e->fetcher}};
    return H5READER_OK;
}

static inline void execution_end(execution *e, const policy *rules) {
    (void)e, (void)rules;
}

static inline h5reader_status old_progress(void *context, bool *may_deliver) {
    (void)may_deliver;
    const old_fetcher *f = context;
    storage none;
    return f->before_request(f->context, &(storage *){&none});
}

static inline h5reader_status stream_transfers(consumer *c, const policy *rules,
                                               const transfer *transfers, size_t count) {
    stream_setup setup = {.queue = c->queue,
                          .meter = c->meter,
                          .rules = rules,
                          .on_request = c->on_request,
                          .context = c->context,
                          .held_bytes = &c->held_bytes};
    if (c->hooks != NULL && c->hooks->before_request != NULL) {
        setup.progress = old_progress;
        setup.context = c->hooks;
        setup.times = c->hooks->is_timed ? &c->hooks->times : NULL;
        for (size_t i = 0;
             i < count && setup.own == setup.stand_in && rules->concurrent_requests == 1; i++) {
            setup.own = setup.stand_in =
                transfers[i].client_count > 0 ? transfers[i].dataset->storage : NULL;
            TRY(c->hooks->before_request(c->hooks->context, &setup.stand_in));
        }
    }
    return stream_run(&setup, transfers, count);
}

static inline h5reader_status stream_in_step(consumer *c, const policy *rules,
                                             const transfer *columns, size_t count) {
    transfer all[MOST_IN_STEP];
    for (size_t i = 0; i < count; i++) {
        all[i] = columns[i];
        all[i].record_bytes = MIB;
    }
    return stream_transfers(c, rules, all, count);
}

static inline size_t columns_in_step(const local_read *r, size_t count) {
    size_t n = 1;
    while (n < smaller(count, MOST_IN_STEP) && r->record_bytes > 0 &&
           r[n].record_bytes == r->record_bytes) {
        n++;
    }
    return n;
}

static inline h5reader_status stream_reads(consumer *c, const policy *rules,
                                           const local_read *reads, size_t count) {
    transfer *all = allocate(count, sizeof *all);
    TRY(allocated(all));
    for (size_t i = 0; i < count; i++) {
        all[i] = reads[i].transfer;
    }
    h5reader_status status = stream_transfers(c, rules, all, count);
    free(all);
    return status;
}

#endif
