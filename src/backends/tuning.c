#include "backends/tuning.h"

#include "base/locks.h"

#include <inttypes.h>
#include <stdio.h>

/* A read begins with a short list, so that a wrong guess costs little, and each is longer than the
 * last. Threads idle at a list's end, so once the costs are known it has many rounds. */
enum { FIRST_LIST_ITEMS = 8, LIST_GROWTH = 4, FEWEST_ROUNDS = 8 };
#define FIRST_LIST_BYTES (256 * KIB)

typedef struct {
    execution execution;
    h5reader_status (*execute)(consumer *self, work_list *list);
    h5reader_file *file;
    tuning *tuning;
    policy rules;
    bool knows_costs;
} tuned_execution;

void log_tuning(const h5reader_file *file, tuning *t, const storage_costs *costs,
                const policy *rules) {
    uint64_t gap = rules->max_gap + 1;
    if (!file->site.settings->verbose || file->meter.rank != 0 ||
        (gap < 2 * t->logged_gap && 2 * gap > t->logged_gap)) {
        return;
    }
    t->logged_gap = gap;
    (void)fprintf(stderr,
                  "h5reader: %s: a request takes %.0f us (%s) and moves %.0f MB/s (%s), so "
                  "max_gap=%" PRIu64 " max_request=%" PRIu64 " concurrent_requests=%zu\n",
                  file->path, 1e6 * costs->latency, costs->has_latency ? "known" : "assumed",
                  1e-6 * costs->bandwidth, costs->has_bandwidth ? "known" : "assumed",
                  rules->max_gap, rules->max_request, rules->concurrent_requests);
}

static void choose_policy(tuned_execution *e) {
    const file_site *site = &e->file->site;
    request_times recent = fetcher_take_times(&e->execution.fetcher);
    lock_take(LOCK_CACHE);
    /* A file's first requests also pay for locks and connections. */
    if (e->tuning->has_read) {
        request_times_add(&e->tuning->times, &recent);
    }
    e->tuning->has_read |= recent.count[SHORT_REQUESTS] + recent.count[LONG_REQUESTS] > 0;
    storage_costs costs = estimate_costs(&e->tuning->times, site->settings);
    e->rules = tuned_policy(site->settings, &site->base, e->file->cores, &costs);
    e->knows_costs = costs.has_latency && costs.has_bandwidth;
    log_tuning(e->file, e->tuning, &costs, &e->rules);
    lock_release(LOCK_CACHE);
}

static h5reader_status execute_and_learn(consumer *self, work_list *list) {
    tuned_execution *e = (tuned_execution *)self;
    TRY(e->execute(self, list));
    choose_policy(e);
    self->most_items = saturating_product(self->most_items, LIST_GROWTH);
    self->most_bytes = saturating_product(self->most_bytes, LIST_GROWTH);
    if (e->knows_costs) {
        uint64_t in_flight = saturating_product(e->rules.max_request, e->rules.concurrent_requests);
        self->most_bytes = larger(self->most_bytes, saturating_product(in_flight, FEWEST_ROUNDS));
    }
    return H5READER_OK;
}

h5reader_status execute_tuned(h5reader_file *file, tuning *t, h5reader_request *const *requests,
                              size_t count) {
    tuned_execution e = {.file = file, .tuning = t};
    consumer *c = &e.execution.base;
    h5reader_status status = execution_begin(&e.execution, &file->reader->executor, &file->meter);
    e.execution.fetcher.is_timed = true;
    e.execute = c->consume;
    c->consume = execute_and_learn;
    c->most_items = FIRST_LIST_ITEMS;
    c->most_bytes = FIRST_LIST_BYTES;
    choose_policy(&e);
    if (status == H5READER_OK) {
        status = stream_requests(c, &e.rules, requests, count);
    }
    execution_end(&e.execution, &e.rules);
    return status;
}
