/* Plays every rank of a job through the code that a real run uses, with a dry run for the executor.
 */
#include "api/registry.h"
#include "backends/built_in.h"
#include "backends/shared_decoding.h"
#include "exchange/two_phase.h"
#include "transfer/dry_run.h"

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
    dry_run run;
    sink in_place, converting; /* outputs that take the stored elements as they are, or do not */
    /* One for each rank. */
    participant *ranks;
    meter *meters;
    /* One for each dataset of each rank. */
    local_read *reads;
    part_list *parts;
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
    meter *counts = &m->meters[rank];
    TRY(parts_create(parts, &d->geometry, m->job.selections[rank], false));
    for (size_t i = 0; i < parts->count; i++) {
        bool in_place = d->type->verbatim && is_in_order(part_selections(parts)[i]);
        parts->sinks[i] = in_place ? &m->in_place : &m->converting;
        meter_add(counts, STATISTIC(bytes_wanted),
                  saturating_product(parts->footprints[i].size, d->geometry.element_bytes));
    }
    m->reads[rank * m->job.dataset_count + index] = read_of_parts(parts, d);
    meter_add(counts, STATISTIC(hdf5_reads), d->route == ROUTE_HDF5);
    return H5READER_OK;
}

static h5reader_status bind_ranks(model *m) {
    size_t ranks = (size_t)m->job.rank_count;
    size_t datasets = m->job.dataset_count;
    m->in_place = (sink){.put = discard, .takes_stored_form = true};
    m->converting = (sink){.put = discard};
    m->ranks = allocate_zeroed(ranks, sizeof(participant));
    m->meters = allocate_zeroed(ranks, sizeof(meter));
    m->reads = allocate(saturating_product(ranks, datasets), sizeof(local_read));
    m->parts = allocate_zeroed(saturating_product(ranks, datasets), sizeof(part_list));
    if (m->ranks == NULL || m->meters == NULL || m->reads == NULL || m->parts == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        m->ranks[rank].reads = m->reads + rank * datasets;
        m->ranks[rank].meter = &m->meters[rank];
        for (size_t i = 0; i < datasets; i++) {
            TRY(bind_read(m, rank, i));
        }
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

static bool some_rank_decodes_much(const model *m) {
    for (const participant *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        decoding_work work = {0};
        for (size_t i = 0; i < m->job.dataset_count; i++) {
            add_decoding_work(&work, &p->reads[i]);
        }
        if (is_worth_sharing(work)) {
            return true;
        }
    }
    return false;
}

static h5reader_status play_each_alone(model *m) {
    for (participant *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        m->run.base.meter = p->meter;
        m->run.base.held_bytes = 0;
        TRY(stream_reads(&m->run.base, &m->rules, p->reads, m->job.dataset_count));
        p->held_bytes = m->run.base.held_bytes;
    }
    return H5READER_OK;
}

static h5reader_status play_job(model *m, const char *backend) {
    const h5reader_site *site = &m->site.base;
    bool is_collective = strcmp(backend, "collective") == 0;
    size_t cores = m->job.rank_count > 1 ? 1 : usable_cores();
    /* No request is timed, so the costs are the given ones, or else the assumed ones. */
    storage_costs costs = estimate_costs(&(request_times){0}, &m->settings);
    costs.has_latency = costs.has_bandwidth = true;
    bool is_together = is_collective && site->collective_transfer;
    for (int rank = 0; rank < m->job.rank_count; rank++) {
        meter_add(&m->meters[rank],
                  is_together ? STATISTIC(collective_reads) : STATISTIC(independent_reads),
                  m->job.dataset_count);
    }
    if (is_together) {
        m->rules = collective_policy(&m->settings, site, cores);
        two_phase batch = {.job = {&m->settings, &m->rules, m->job.rank_count, m->job.node_count},
                           .read_count = m->job.dataset_count,
                           .ranks = m->ranks,
                           .consumer = &m->run.base};
        return two_phase_read(&batch, H5READER_OK);
    }
    if (strcmp(is_collective ? independent_backend(site) : backend, "serial") == 0) {
        m->rules = serial_policy(&m->settings, site, cores);
    } else {
        m->rules = tunes_itself(&m->settings) ? tuned_policy(&m->settings, site, cores, &costs)
                                              : aggregating_policy(&m->settings, site, cores);
    }
    return play_each_alone(m);
}

static void summarise(const model *m, plan_result *result) {
    uint64_t total[STATISTIC_COUNT] = {0};
    uint64_t most[STATISTIC_COUNT] = {0};
    h5reader_plan *plan = &result->base;
    for (const participant *p = m->ranks; p < m->ranks + m->job.rank_count; p++) {
        uint64_t values[STATISTIC_COUNT];
        meter_read(p->meter, values);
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
    dry_run_start(&m->run, m->job.on_request, m->job.context);
    TRY(choose_backend(m, &result->base.backend));
    TRY(bind_ranks(m));
    if (may_share_decoding(&m->site, result->base.backend) && some_rank_decodes_much(m)) {
        result->base.backend = "collective";
    }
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
    for (size_t i = 0; m.parts != NULL && i < (size_t)m.job.rank_count * m.job.dataset_count; i++) {
        parts_free(&m.parts[i]);
    }
    work_list_free(&m.run.list);
    free(m.ranks);
    free(m.meters);
    free(m.reads);
    free(m.parts);
    return (h5reader_plan *)result;
}

void h5reader_plan_free(h5reader_plan *plan) {
    free(plan);
}
