/* Plays every rank of a job through the code that a real run uses, with dry runs for its streams.
 */
#include "backends/auto.h"
#include "backends/registry.h"
#include "exchange/played_job.h"

#include <h5reader/plan.h>

typedef struct {
    h5reader_plan base;
    h5reader_statistics total, most;
} plan_result;

typedef struct {
    h5reader_job job;
    option_set settings;
    file_site site;
    policy rules;
    sink in_place, converting; /* outputs that take the stored elements as they are, or do not */
    played_rank *ranks;
    bool shares; /* some rank finds it worth reading together */
    /* One for each dataset of each rank. */
    placed_read *reads;
    part_list *parts;
    /* One for each dataset, of one rank at a time. */
    local_read *own_reads;
    transfer *own_transfers;
} model;

static h5reader_status discard(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    (void)self, (void)position, (void)count, (void)elements;
    return H5READER_OK;
}

static bool is_in_order(const h5reader_selection *product) {
    bool in_order = true;
    for (size_t k = 0; k < product->axis_count; k++) {
        in_order &= product->axes[k]->order.piece_places == NULL;
    }
    return in_order;
}

static h5reader_status bind_read(model *m, size_t rank, size_t index) {
    stored_dataset *d = &m->job.datasets[index]->whole->stored;
    part_list *parts = &m->parts[rank * m->job.dataset_count + index];
    meter *counts = &m->ranks[rank].meter;
    TRY(parts_create(parts, &d->geometry, m->job.selections[rank], false));
    for (size_t i = 0; i < parts->count; i++) {
        bool in_place = d->type->verbatim && is_in_order(part_selections(parts)[i]);
        parts->sinks[i] = in_place ? &m->in_place : &m->converting;
        meter_add(counts, STATISTIC(bytes_wanted),
                  saturating_product(parts->footprints[i].size, d->geometry.element_bytes));
    }
    local_read read = m->own_reads[index] = read_of_parts(parts, d);
    m->ranks[rank].reads[index] = (placed_read){read.transfer, .selections = read.selections};
    meter_add(counts, STATISTIC(hdf5_reads), d->route == ROUTE_HDF5);
    return H5READER_OK;
}

static h5reader_status bind_ranks(model *m) {
    size_t ranks = (size_t)m->job.rank_count;
    size_t datasets = m->job.dataset_count;
    m->in_place = (sink){.put = discard, .takes_stored_form = true};
    m->converting = (sink){.put = discard};
    m->ranks = allocate_zeroed(ranks, sizeof(played_rank));
    m->reads = allocate(saturating_product(ranks, datasets), sizeof(placed_read));
    m->parts = allocate_zeroed(saturating_product(ranks, datasets), sizeof(part_list));
    m->own_reads = allocate(datasets, sizeof(local_read));
    m->own_transfers = allocate(datasets, sizeof(transfer));
    if (m->ranks == NULL || m->reads == NULL || m->parts == NULL || m->own_reads == NULL ||
        m->own_transfers == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        m->ranks[rank].reads = m->reads + rank * datasets;
        m->ranks[rank].read_count = datasets;
        for (size_t i = 0; i < datasets; i++) {
            TRY(bind_read(m, rank, i));
        }
        m->shares |= is_worth_sharing(m->own_reads, datasets);
    }
    return H5READER_OK;
}

/* The name that the plan gives, which outlives the options. */
static h5reader_status name_backend(const char *backend, const char **name) {
    static const char *const names[] = {"serial", "aggregating", "collective"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (strcmp(backend, names[i]) == 0) {
            *name = names[i];
            return H5READER_OK;
        }
    }
    return FAIL(H5READER_ERROR_UNSUPPORTED,
                "only serial, aggregating and collective can be planned, not '%s'", backend);
}

static h5reader_status play_each_alone(model *m, stream_setup streams) {
    for (played_rank *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        for (size_t i = 0; i < p->read_count; i++) {
            m->own_transfers[i] = p->reads[i].transfer;
        }
        streams.meter = &p->meter;
        streams.held_bytes = &p->held_bytes;
        TRY(stream_run(&streams, m->own_transfers, p->read_count));
    }
    return H5READER_OK;
}

static h5reader_status play_job(model *m, const char *backend) {
    bool is_together = strcmp(backend, "collective") == 0;
    for (played_rank *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        meter_add(&p->meter,
                  is_together ? STATISTIC(collective_reads) : STATISTIC(independent_reads),
                  p->read_count);
    }
    /* No request is timed, so the costs are the given ones, or else the assumed ones. A rank that
     * reads alone would soon know them, but a collective batch is planned before it is read. */
    storage_costs costs = estimate_costs(&(request_times){0}, &m->settings);
    costs.has_latency = costs.has_bandwidth = true;
    m->rules = policy_of(backend, &m->site, m->job.rank_count > 1 ? 1 : usable_cores(),
                         is_together ? NULL : &costs);
    stream_setup streams = {
        .rules = &m->rules, .on_request = m->job.on_request, .context = m->job.context};
    batch_plan plan = {.job = {&m->settings, &m->rules, .rank_count = m->job.rank_count,
                               .node_count = m->job.node_count}};
    return is_together ? play_two_phase(plan, m->ranks, NULL, streams)
                       : play_each_alone(m, streams);
}

static void summarise(const model *m, plan_result *result) {
    uint64_t total[STATISTIC_COUNT] = {0};
    uint64_t most[STATISTIC_COUNT] = {0};
    h5reader_plan *plan = &result->base;
    for (const played_rank *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        uint64_t values[STATISTIC_COUNT];
        meter_read(&p->meter, values);
        for (size_t i = 0; i < STATISTIC_COUNT; i++) {
            total[i] = saturating_sum(total[i], values[i]);
            most[i] = larger(most[i], values[i]);
        }
        plan->most_messages_received = larger(plan->most_messages_received, p->messages_received);
        plan->most_memory_bytes = larger(plan->most_memory_bytes, p->held_bytes);
    }
    memcpy(&result->total, total, sizeof total);
    memcpy(&result->most, most, sizeof most);
    plan->total = &result->total;
    plan->most = &result->most;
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
    TRY(options_load(&m->settings, job->options));
    return registry_check_options(&m->settings);
}

static h5reader_status run_model(model *m, const h5reader_job *job, plan_result *result) {
    TRY(allocated(result));
    TRY(take_job(m, job));
    const char *path = m->job.datasets[0]->file->path;
    m->site =
        site_of(path, file_system_detect(path, m->settings.file_system, m->settings.block_size),
                &m->settings, m->job.rank_count);
    const char *picked = NULL;
    TRY(name_backend(backend_pick(NULL, &m->site), &picked));
    TRY(bind_ranks(m));
    const char *backend = backend_for_batch(&m->site, picked, m->shares);
    result->base.backend = strcmp(backend, "collective") == 0 ? "collective" : picked;
    TRY(play_job(m, backend));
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
    for (size_t i = 0; m.parts != NULL && i < (size_t)m.job.rank_count * m.job.dataset_count; i++) {
        parts_free(&m.parts[i]);
    }
    free(m.ranks);
    free(m.own_reads);
    free(m.own_transfers);
    free(m.reads);
    free(m.parts);
    return (h5reader_plan *)result;
}

void h5reader_plan_free(h5reader_plan *plan) {
    free(plan);
}
