/* The collective backend: two-phase reading over MPI, in which the aggregators use MPI-IO. */
#include "backends/built_in.h"
#include "backends/tuning.h"
#include "base/locks.h"
#include "exchange/two_phase.h"
#include "mpi/source.h"

#include <stdio.h>

/* How long a start waits to be told which large pieces its rank is to read for itself. */
#define SECONDS_FOR_OWN_PIECES 2e-3

typedef struct {
    h5reader_file *file;
    storage *mpi_io;
    request_times own_times; /* since the ranks last summed theirs */
    tuning tuning;
    node_capacity capacity;
    size_t last_aggregators;
} collective;

/* One batch. */
typedef struct {
    pending_task task;
    rank_group *group; /* numbered node by node */
    unsigned generation;
    policy rules;
    batch_plan plan;
    placed_read *reads;
    two_phase *exchange;
    request_times times;
} run;

/* What the ranks sum before a batch. All must plan with the same costs, so those come along. */
typedef struct {
    request_times times;
    uint64_t busy_ranks; /* on which an earlier batch is still pending */
    demand demand;
} survey;

_Static_assert(sizeof(survey) <= GROUP_PAYLOAD_BYTES, "a survey takes one collective call");

static void merge_surveys(void *value, const void *other, size_t size) {
    (void)size;
    survey *own = value;
    const survey *added = other;
    for (size_t kind = 0; kind < REQUEST_CLASSES; kind++) {
        own->times.count[kind] += added->times.count[kind];
        own->times.bytes[kind] += added->times.bytes[kind];
        own->times.nanoseconds[kind] += added->times.nanoseconds[kind];
    }
    own->busy_ranks += added->busy_ranks;
    demand_merge(&own->demand, &added->demand);
}

static h5reader_status prepare(collective *self, const read_batch *b, run *r, survey *s) {
    const h5reader_file *file = self->file;
    TRY(allocated(r->reads = allocate(b->count, sizeof *r->reads)));
    TRY(allocated(r->exchange = two_phase_create()));
    if (self->mpi_io == NULL && file->site.settings->mpi_io) {
        TRY(mpi_source_open(file->storage, file->site.settings, &self->mpi_io));
    }
    for (size_t i = 0; i < b->count; i++) {
        const local_read *read = &bound(b->requests[i])->read;
        r->reads[i] = (placed_read){read->transfer, .selections = read->selections};
    }
    place_reads(&r->plan, r->reads, b->count, &s->demand);
    add_reads(&s->demand, r->reads, b->count);
    return H5READER_OK;
}

static void learn_costs(collective *self, run *r, const request_times *recent) {
    const h5reader_file *file = self->file;
    const option_set *o = file->site.settings;
    request_times_add(&self->tuning.times, recent);
    storage_costs costs = estimate_costs(&self->tuning.times, o);
    r->rules = make_policy(POLICY_COLLECTIVE, o, &file->site.base, file->cores, &costs);
    measure_node_capacity(&r->plan.job, recent, self->last_aggregators);
    self->capacity = r->plan.job.capacity;
    self->own_times = (request_times){0};
    if (file->site.base.shared) {
        log_tuning(file, &self->tuning, &costs, &r->rules);
    }
}

static void note_aggregators(collective *self, const batch_plan *plan) {
    const h5reader_file *file = self->file;
    if (file->site.settings->verbose && file->meter.rank == 0 &&
        plan->domains.count != self->last_aggregators) {
        (void)fprintf(stderr, "h5reader: %s: aggregators=%zu for nodes=%d, %s\n", file->path,
                      plan->domains.count, plan->nodes->count,
                      file->site.settings->aggregators != OPTION_AUTO
                          ? "as the option says"
                          : "as the grouping finds for this batch and these costs");
    }
    self->last_aggregators = plan->domains.count;
}

/* Collective, with one outcome. `*planned` is this rank's own, for what followed the survey. */
static h5reader_status plan_batch(collective *self, const read_batch *b, run *r,
                                  h5reader_status *planned, bool *is_queued) {
    h5reader_status status = allocated(r);
    rank_group *group = NULL;
    const node_layout *nodes = NULL;
    TRY(group_by_node(self->file->reader->group, &group, &nodes));
    survey s;
    s.times = self->own_times;
    s.busy_ranks = b->in_background && group_advance_tasks(group, &(bool){false});
    if (r != NULL) {
        r->group = group;
        r->plan = (batch_plan){.job = {self->file->site.settings, &r->rules, group_size(group),
                                       nodes->count, self->capacity},
                               .nodes = nodes,
                               .is_uneven = b->is_uneven,
                               .carries_values = true};
        status = prepare(self, b, r, &s);
    }
    if (status != H5READER_OK) {
        failure_locate(self->file->path, NULL);
        h5reader_status agreed = group_agree(self->file->reader->group, status, 0);
        return agreed != H5READER_OK ? agreed : status;
    }
    TRY(group_merge(self->file->reader->group, status, 0, &s,
                    offsetof(survey, demand) + demand_size(&s.demand), merge_surveys));
    learn_costs(self, r, &s.times);
    *is_queued = s.busy_ranks > 0;
    *planned = complete_plan(&r->plan, &s.demand);
    note_aggregators(self, &r->plan);
    return H5READER_OK;
}

static bool advance(pending_task *task, bool *has_moved) {
    return two_phase_advance(((run *)task)->exchange, has_moved);
}

static void run_to_the_end(run *r) {
    bool has_moved = false;
    for (idleness idle = {0}; !advance(&r->task, &has_moved); has_moved = false) {
        group_pause(r->group, &idle, has_moved, two_phase_longest_sleep(r->exchange));
    }
}

/* The ranks are all here now, and may not poll for a long time. So they exchange their orders at
 * once, and the reading starts. */
static void set_going(run *r) {
    const transport *t = group_transport(r->group);
    const workload *w = &r->plan.domains.work;
    idleness idle = {0};
    while (!task_is_done(&r->task) && two_phase_is_ordering(r->exchange)) {
        group_pause(r->group, &idle, false, SHORT_SLEEP);
    }
    /* Ranks whose spans hardly overlap each have one piece. Otherwise each run may be one. */
    double pieces = w->datasets * (w->spans < 1.5 ? w->ranks : w->runs);
    bool may_own_pieces =
        w->copies < 2 &&
        w->sent_bytes >=
            pieces * (double)owned_from_bytes(r->rules.owner_read_size, w->decoded_bytes > 0);
    double end = t->kind->now(t) + SECONDS_FOR_OWN_PIECES;
    while (may_own_pieces && !task_is_done(&r->task) && two_phase_is_exchanging(r->exchange) &&
           t->kind->now(t) < end) {
        group_pause(r->group, &idle, false, 0);
    }
}

static h5reader_status free_run(run *r, h5reader_status status, bool is_alive) {
    if (r != NULL) {
        status = two_phase_finish(r->exchange, status, is_alive);
        domains_free(&r->plan.domains);
        free(r->reads);
        free(r);
    }
    return status;
}

/* Started batches run one after another, which keeps them within one buffer_size. A batch that is
 * not in the background is read at once, and so has tags of its own. */
static h5reader_status start(void *state, read_batch *b) {
    collective *self = state;
    h5reader_file *file = self->file;
    run *r = allocate_zeroed(1, sizeof *r);
    h5reader_status planned = H5READER_OK;
    bool is_queued = false;
    size_t outer = meter_enter(&file->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = plan_batch(self, b, r, &planned, &is_queued);
    meter_leave(&file->meter, outer);
    if (status != H5READER_OK) {
        return free_run(r, status, false);
    }
    b->run = r;
    r->generation = fork_generation();
    r->task.advance = advance;
    bool uses_mpi_io = !b->in_background && r->rules.concurrent_requests == 1;
    two_phase_setup setup = {.via = group_transport(r->group),
                             .first_tag = 1 + b->in_background * TWO_PHASE_TAGS,
                             .sparse_count = &group_counters(r->group)[b->in_background],
                             .plan = &r->plan,
                             .reads = r->reads,
                             .read_count = b->count,
                             .file = &file->unshared,
                             .streams = {.queue = file->reader->queue,
                                         .meter = &file->meter,
                                         .rules = &r->rules,
                                         .in_background = b->in_background,
                                         .own = file->storage,
                                         .stand_in = uses_mpi_io ? self->mpi_io : NULL,
                                         .times = file->site.base.shared ? &r->times : NULL}};
    two_phase_start(r->exchange, &setup, planned);
    if (two_phase_has_barrier(r->exchange)) {
        group_count_call(r->group);
    }
    for (size_t i = 0; i < b->count; i++) {
        bound(b->requests[i])->was_collective = true;
    }
    outer = meter_enter(&file->meter, STATISTIC(exchange_nanoseconds));
    if (b->in_background) {
        group_enqueue(r->group, &r->task);
    } else {
        run_to_the_end(r);
    }
    if (b->in_background && !is_queued) {
        set_going(r);
    }
    meter_leave(&file->meter, outer);
    return H5READER_OK;
}

static h5reader_status check_caller(const run *r) {
    const transport *t = group_transport(r->group);
    return r->generation == fork_generation()
               ? t->kind->check(t)
               : FAIL(H5READER_ERROR_ARGUMENT,
                      "the read was started before a fork, so only the parent can complete it");
}

/* A caller that may not use MPI is sent on to `finish`, which tells it so. */
static bool progress(void *state, read_batch *b) {
    (void)state;
    run *r = b->run;
    if (!b->in_background || check_caller(r) != H5READER_OK) {
        return true;
    }
    bool has_moved = false;
    group_advance_tasks(r->group, &has_moved);
    return task_is_done(&r->task);
}

static h5reader_status finish(void *state, read_batch *b) {
    collective *self = state;
    run *r = b->run;
    h5reader_status status = b->in_background ? check_caller(r) : H5READER_OK;
    size_t outer = meter_enter(&self->file->meter, STATISTIC(exchange_nanoseconds));
    for (idleness idle = {0}; status == H5READER_OK && !task_is_done(&r->task);) {
        group_pause(r->group, &idle, false, SHORT_SLEEP);
    }
    meter_leave(&self->file->meter, outer);
    task_withdraw(&r->task);
    request_times_add(&self->own_times, &r->times);
    return free_run(r, status, r->generation == fork_generation() && mpi_is_running());
}

static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    (void)context;
    collective *self = allocate_zeroed(1, sizeof *self);
    TRY(allocated(self));
    self->file = file;
    *state = self;
    return H5READER_OK;
}

static void close_file(void *state) {
    storage_release(((collective *)state)->mpi_io);
    free(state);
}

static int priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->collective_priority, suits_collective_reading(site), 50, 5);
}

const char *why_no_ranks(void *context, const h5reader *reader) {
    (void)context;
    if (reader->group != NULL) {
        return NULL;
    }
    if (reader->absence != NULL) {
        return reader->absence;
    }
    return mpi_version() == NULL ? "h5reader was built without MPI"
                                 : "the reader was made without an MPI communicator";
}

const h5reader_backend collective_backend = {.struct_size = sizeof(h5reader_backend),
                                             .open_file = open_file,
                                             .close_file = close_file,
                                             .priority = priority,
                                             .unavailable = why_no_ranks};

const batch_slots collective_slots = {.start = start, .progress = progress, .finish = finish};
