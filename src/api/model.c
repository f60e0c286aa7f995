/* Plays every rank of a job in turn, through the code that a real run uses, but moves no data. */
#include "api/registry.h"
#include "backends/built_in.h"
#include "exchange/aggregator.h"

#include <h5reader/plan.h>

typedef struct {
    h5reader_plan base;
    h5reader_statistics total, most;
} plan_result;

typedef struct {
    meter meter;
    inbox inbox;
    order_book book;
    uint64_t received, held_bytes;
} model_rank;

typedef struct {
    h5reader_job job;
    option_set settings;
    file_site site;
    policy rules;
    fetcher fetcher;
    model_rank *ranks;
    int rank; /* being played */

    /* One rank's reads. The sinks only claim to be direct, or not. */
    wanted_read *reads;
    wanted_read **read_pointers;
    sink direct, reordering;
} model;

static h5reader_status discard(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    (void)self;
    (void)position;
    (void)count;
    (void)elements;
    return H5READER_OK;
}

static h5reader_status note_request(void *context, const stored_dataset *d, uint64_t offset,
                                    uint64_t bytes, void *out) {
    const model *m = context;
    (void)d;
    (void)out;
    if (m->job.on_request != NULL) {
        m->job.on_request(m->job.context, offset, bytes);
    }
    return H5READER_OK;
}

/* Makes `reads` those of this rank. */
static h5reader_status play(model *m, int rank) {
    const h5reader_selection *selection = m->job.selections[rank];
    bool in_order = true;
    for (size_t k = 0; k < selection->axis_count; k++) {
        in_order &= selection->axes[k]->order.piece_places == NULL;
    }
    m->rank = rank;
    for (size_t i = 0; i < m->job.dataset_count; i++) {
        wanted_read *read = &m->reads[i];
        footprint_free(&read->footprint);
        read->selection = selection;
        read->sink = in_order && read->dataset->type->verbatim ? &m->direct : &m->reordering;
        TRY(wanted_read_bind(read));
    }
    return H5READER_OK;
}

static transfer setting_for(model *m, workspace *memory) {
    return (transfer){.rules = &m->rules,
                      .meter = &m->ranks[m->rank].meter,
                      .workspace = memory,
                      .fetcher = &m->fetcher};
}

static h5reader_status play_alone(model *m, int rank) {
    workspace memory = {0};
    h5reader_status status = play(m, rank);
    for (size_t i = 0; i < m->job.dataset_count && status == H5READER_OK; i++) {
        status = transfer_own(&m->reads[i], setting_for(m, &memory));
    }
    meter *counts = &m->ranks[rank].meter;
    uint64_t in_flight = smaller(m->rules.concurrent_requests, counts->values[STATISTIC(requests)]);
    m->ranks[rank].held_bytes =
        memory.worker_count > 0 ? memory.workers[0].request.capacity * in_flight : 0;
    workspace_free(&memory);
    return status;
}

static h5reader_status pass_order(void *context, int aggregator, const void *piece, size_t bytes) {
    model *m = context;
    m->ranks[aggregator].received += aggregator != m->rank;
    return order_book_add(&m->ranks[aggregator].book, m->rank, piece, bytes);
}

static h5reader_status play_orders(model *m, int rank, const domains *d) {
    order_list orders = {0};
    model_rank *r = &m->ranks[rank];
    size_t count = m->job.dataset_count;
    h5reader_status status = play(m, rank);
    if (status == H5READER_OK) {
        status = orders_write(&orders, m->read_pointers, count, d, &m->rules);
    }
    if (status == H5READER_OK) {
        status = orders_send(&orders, rank, &r->meter, pass_order, m);
    }
    meter_raise(&r->meter, STATISTIC(aggregators), d->occupied);
    r->inbox.reads = m->read_pointers;
    r->held_bytes = orders.words.capacity + count * (d->count + 1) * sizeof(uint64_t) +
                    reply_message_bytes(reply_limits_for(m->read_pointers, count, &m->rules),
                                        orders.largest_reply);
    order_list_free(&orders);
    return status;
}

static h5reader_status pass_reply(void *context, int rank, void *bytes, size_t size,
                                  uint64_t *ticket) {
    model *m = context;
    (void)bytes;
    (void)size;
    *ticket = 0;
    m->ranks[rank].received += rank != m->rank;
    return H5READER_OK;
}

static h5reader_status never_wait(void *context, uint64_t ticket) {
    (void)context;
    (void)ticket;
    return H5READER_OK;
}

static h5reader_status note_own(void *context, int rank, size_t read, h5reader_range units) {
    return inbox_note_own(&((model *)context)->ranks[rank].inbox, read, units);
}

static h5reader_status play_aggregator(model *m, int rank, const domains *d) {
    workspace memory = {0};
    m->rank = rank;
    post replies = {pass_reply, never_wait, note_own, m, rank, m->settings.overlap};
    aggregation a = {m->read_pointers, m->job.dataset_count, d, &replies, setting_for(m, &memory)};
    uint64_t held_bytes = 0;
    h5reader_status status = aggregator_serve(&a, &m->ranks[rank].book, &held_bytes);
    m->ranks[rank].held_bytes += held_bytes + workspace_bytes(&memory);
    order_book_free(&m->ranks[rank].book);
    workspace_free(&memory);
    return status;
}

static h5reader_status play_owner(model *m, int rank) {
    model_rank *r = &m->ranks[rank];
    if (r->inbox.own_spans.size == 0) {
        return H5READER_OK;
    }
    TRY(play(m, rank));
    workspace memory = {0};
    h5reader_status status = inbox_read_own(&r->inbox, setting_for(m, &memory));
    r->held_bytes += workspace_bytes(&memory);
    workspace_free(&memory);
    return status;
}

static h5reader_status play_two_phases(model *m, demand *wanted, domains *d) {
    int ranks = m->job.rank_count;
    TRY(demand_create(wanted, m->job.dataset_count));
    for (int rank = 0; rank < ranks; rank++) {
        TRY(play(m, rank));
        demand_widen_all(wanted, m->read_pointers);
    }
    for (int rank = 0; rank < ranks; rank++) {
        TRY(play(m, rank));
        demand_count_all(wanted, m->read_pointers);
    }
    job_shape job = {&m->settings, &m->rules, ranks, m->job.node_count};
    TRY(domains_for(d, wanted, m->read_pointers, &job));
    for (int rank = 0; rank < ranks; rank++) {
        TRY(play_orders(m, rank, d));
        m->ranks[rank].held_bytes +=
            (wanted->bounds_length + wanted->counts_length) * sizeof(uint64_t);
    }
    for (int rank = 0; rank < (int)d->count; rank++) {
        TRY(play_aggregator(m, rank, d));
    }
    for (int rank = 0; rank < ranks; rank++) {
        TRY(play_owner(m, rank));
    }
    return H5READER_OK;
}

static h5reader_status count_wanted(model *m, int rank, bool collective) {
    meter *counts = &m->ranks[rank].meter;
    TRY(play(m, rank));
    for (size_t i = 0; i < m->job.dataset_count; i++) {
        const wanted_read *read = &m->reads[i];
        meter_add(counts, STATISTIC(bytes_wanted),
                  saturating_product(read->footprint.size, read->dataset->geometry.element_bytes));
        meter_add(counts, collective ? STATISTIC(collective_reads) : STATISTIC(independent_reads),
                  1);
    }
    return H5READER_OK;
}

static h5reader_status choose_backend(const model *m, const char **name) {
    static const char *const names[] = {"serial", "aggregating", "collective"};
    const h5reader_backend *tables[] = {&serial_backend, &aggregating_backend, &collective_backend};
    bool automatic = strcmp(m->settings.backend, "auto") == 0;
    int highest = -1;
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        int offer = strcmp(m->settings.backend, names[i]) == 0 ? 0 : -1;
        offer = automatic ? tables[i]->priority(NULL, &m->site.base) : offer;
        if (offer > highest) {
            highest = offer;
            *name = names[i];
        }
    }
    return highest >= 0 ? H5READER_OK
                        : FAIL(H5READER_ERROR_UNSUPPORTED,
                               "only serial, aggregating and collective can be planned, not '%s'",
                               m->settings.backend);
}

static h5reader_status play_job(model *m, const char *backend) {
    const h5reader_site *site = &m->site.base;
    bool is_collective = strcmp(backend, "collective") == 0;
    bool two_phases = is_collective && site->collective_transfer;
    size_t cores = m->job.rank_count > 1 ? 1 : usable_cores();
    for (int rank = 0; rank < m->job.rank_count; rank++) {
        TRY(count_wanted(m, rank, two_phases));
    }
    if (two_phases) {
        demand wanted = {0};
        domains d = {0};
        m->rules = collective_policy(&m->settings, site, cores);
        h5reader_status status = play_two_phases(m, &wanted, &d);
        domains_free(&d);
        demand_free(&wanted);
        return status;
    }
    m->rules = strcmp(is_collective ? independent_backend(site) : backend, "serial") == 0
                   ? serial_policy(&m->settings, site, cores)
                   : aggregating_policy(&m->settings, site, cores);
    for (int rank = 0; rank < m->job.rank_count; rank++) {
        TRY(play_alone(m, rank));
    }
    return H5READER_OK;
}

static void summarise(const model *m, plan_result *result) {
    uint64_t total[STATISTIC_COUNT] = {0};
    uint64_t most[STATISTIC_COUNT] = {0};
    for (int rank = 0; rank < m->job.rank_count; rank++) {
        const model_rank *r = &m->ranks[rank];
        uint64_t values[STATISTIC_COUNT];
        meter_read(&r->meter, values);
        values[STATISTIC(threads)] = 0;
        for (size_t i = 0; i < STATISTIC_COUNT; i++) {
            total[i] = saturating_sum(total[i], values[i]);
            most[i] = larger(most[i], values[i]);
        }
        result->base.most_messages_received =
            larger(result->base.most_messages_received, r->received);
        result->base.most_memory_bytes = larger(result->base.most_memory_bytes, r->held_bytes);
    }
    memcpy(&result->total, total, sizeof total);
    memcpy(&result->most, most, sizeof most);
    result->base.total = &result->total;
    result->base.most = &result->most;
}

static h5reader_status check_dataset(const h5reader_job *job, const h5reader_dataset *dataset) {
    if (dataset == NULL) {
        return h5reader_fail_null("a dataset");
    }
    if (dataset->file != job->datasets[0]->file || dataset->whole->stored.route == ROUTE_MEMORY) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a job reads datasets of one file, unlike '%s'",
                    dataset->name);
    }
    for (int rank = 0; rank < job->rank_count; rank++) {
        uint64_t elements = 0;
        TRY(h5reader_read_size(dataset, job->selections[rank], &elements));
    }
    return H5READER_OK;
}

static h5reader_status take_job(model *m, const h5reader_job *given) {
    if (given == NULL || given->struct_size < offsetof(h5reader_job, on_request)) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the job is NULL, or its struct_size is not set");
    }
    h5reader_job *job = &m->job;
    memcpy(job, given, smaller(given->struct_size, sizeof *job));
    if (job->rank_count < 1 || job->node_count < 0 || job->node_count > job->rank_count) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a job cannot have %d ranks on %d nodes",
                    job->rank_count, job->node_count);
    }
    if (job->dataset_count == 0 || job->datasets == NULL || job->selections == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a job needs datasets and selections");
    }
    job->node_count += job->node_count == 0;
    for (size_t i = 0; i < job->dataset_count; i++) {
        TRY(check_dataset(job, job->datasets[i]));
    }
    return options_load(&m->settings, job->options);
}

static h5reader_status set_stage(model *m) {
    const char *path = m->job.datasets[0]->file->path;
    m->site =
        site_of(path, file_system_detect(path, m->settings.file_system, m->settings.block_size),
                &m->settings, m->job.rank_count);
    m->fetcher = (fetcher){note_request, m, true};
    m->direct.put = m->reordering.put = discard;
    m->direct.direct = (unsigned char *)m;
    m->ranks = allocate_zeroed((uint64_t)m->job.rank_count, sizeof(model_rank));
    m->reads = allocate_zeroed(m->job.dataset_count, sizeof(wanted_read));
    m->read_pointers = allocate(m->job.dataset_count, sizeof(wanted_read *));
    if (m->ranks == NULL || m->reads == NULL || m->read_pointers == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t i = 0; i < m->job.dataset_count; i++) {
        m->reads[i].dataset = &m->job.datasets[i]->whole->stored;
        m->read_pointers[i] = &m->reads[i];
    }
    return H5READER_OK;
}

static h5reader_status run_model(model *m, const h5reader_job *job, plan_result *result) {
    TRY(allocated(result));
    TRY(take_job(m, job));
    TRY(set_stage(m));
    TRY(choose_backend(m, &result->base.backend));
    TRY(play_job(m, result->base.backend));
    summarise(m, result);
    return H5READER_OK;
}

h5reader_plan *h5reader_plan_job(const h5reader_job *job) {
    model m = {0};
    plan_result *result = allocate_zeroed(1, sizeof *result);
    if (run_model(&m, job, result) != H5READER_OK) {
        free(result);
        result = NULL;
    }
    for (int rank = 0; m.ranks != NULL && rank < m.job.rank_count; rank++) {
        inbox_free(&m.ranks[rank].inbox);
        order_book_free(&m.ranks[rank].book);
    }
    for (size_t i = 0; m.reads != NULL && i < m.job.dataset_count; i++) {
        footprint_free(&m.reads[i].footprint);
    }
    free(m.ranks);
    free(m.reads);
    free((void *)m.read_pointers);
    return (h5reader_plan *)result;
}

void h5reader_plan_free(h5reader_plan *plan) {
    free(plan);
}
