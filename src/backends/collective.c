/* The collective backend: two-phase reading, in which the aggregators read through MPI-IO. */
#include "backends/built_in.h"
#include "backends/tuning.h"
#include "exchange/two_phase.h"
#include "mpi/source.h"

#include <stdio.h>

typedef struct {
    h5reader_file *file;
    policy rules;
    h5reader_delegate *alone; /* with collective_transfer=false */
    rank_group *spread;
    int node_count;
    storage *mpi_io; /* opened when this rank first aggregates */
    two_phase *batch;
    uint64_t batch_count;
    request_times own_times; /* since the ranks last summed theirs */
    tuning tuning;
    size_t logged_aggregators;
} collective;

/* Only the file itself goes through MPI-IO, and not one that a link or a mapping leads to. */
static h5reader_status before_request(void *context, storage **source) {
    collective *self = context;
    const h5reader_file *file = self->file;
    if (!self->batch->is_aggregating) {
        return H5READER_OK;
    }
    TRY(two_phase_poll(self->batch));
    if (*source == file->storage && file->site.settings->mpi_io) {
        if (self->mpi_io == NULL) {
            TRY(mpi_source_open(file->storage, file->site.settings, &self->mpi_io));
        }
        *source = self->mpi_io;
    }
    return H5READER_OK;
}

/* All ranks must plan with the same costs. Summing their times is a collective call, so it is made
 * after 1, 2, 4, ... batches, and then after every 64. */
static h5reader_status share_costs(collective *self) {
    const option_set *o = self->file->site.settings;
    uint64_t earlier = self->batch_count++;
    if (!self->rules.is_shared || ((earlier & (earlier - 1)) != 0 && earlier % 64 != 0)) {
        return H5READER_OK;
    }
    if (earlier > 0) {
        uint64_t sums[sizeof(request_times) / sizeof(uint64_t)];
        memcpy(sums, &self->own_times, sizeof sums);
        TRY(group_reduce(self->spread, REDUCE_SUM, sums, LENGTH_OF(sums)));
        memcpy(&self->own_times, sums, sizeof sums);
        request_times_add(&self->tuning.times, &self->own_times);
        self->own_times = (request_times){0};
        apply_costs(&self->rules, o, estimate_costs(&self->tuning.times, o));
    }
    log_tuning(self->file, &self->tuning, &self->rules.costs, &self->rules);
    return H5READER_OK;
}

static void log_aggregators(collective *self, size_t count) {
    const h5reader_file *file = self->file;
    if (file->site.settings->verbose && file->meter.rank == 0 &&
        count != self->logged_aggregators) {
        (void)fprintf(stderr, "h5reader: %s: aggregators=%zu for nodes=%d, %s\n", file->path, count,
                      self->node_count,
                      file->site.settings->aggregators != OPTION_AUTO
                          ? "as the option says"
                          : "as the grouping finds for this batch and these costs");
    }
    self->logged_aggregators = count;
}

static h5reader_status read_together(collective *self, h5reader_request *const *requests,
                                     size_t count) {
    h5reader_file *file = self->file;
    TRY(share_costs(self));
    execution e;
    h5reader_status status = execution_begin(&e, &file->reader->executor, &file->meter);
    e.fetcher.before_request = before_request;
    e.fetcher.context = self;
    e.fetcher.is_timed = self->rules.is_shared;
    local_read *reads = list_reads(requests, count);
    participant own = {.reads = reads, .meter = &file->meter};
    two_phase batch = {
        .job = {file->site.settings, &self->rules, group_size(self->spread), self->node_count},
        .read_count = count,
        .whole_group = file->reader->group,
        .group = self->spread,
        .ranks = &own,
        .consumer = &e.base};
    self->batch = &batch;
    status = two_phase_read(&batch, status == H5READER_OK ? allocated(reads) : status);
    self->batch = NULL;
    request_times recent = fetcher_take_times(&e.fetcher);
    request_times_add(&self->own_times, &recent);
    log_aggregators(self, batch.domains.count);
    execution_end(&e, &self->rules);
    free(reads);
    return status;
}

static h5reader_status read_many(void *state, h5reader_request *const *requests, size_t count) {
    collective *self = state;
    for (size_t i = 0; i < count; i++) {
        bound(requests[i])->was_collective = self->alone == NULL;
    }
    return self->alone != NULL ? h5reader_delegate_read(self->alone, requests, count)
                               : read_together(self, requests, count);
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return read_many(state, &request, 1);
}

static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    (void)context;
    collective opened = {.file = file,
                         .rules =
                             collective_policy(file->site.settings, &file->site.base, file->cores)};
    if (file->site.base.collective_transfer) {
        TRY(group_spread(file->reader->group, &opened.spread, &opened.node_count));
    } else {
        opened.alone = h5reader_open_delegate(file, independent_backend(&file->site.base));
        TRY(opened.alone != NULL ? H5READER_OK : h5reader_last_status());
    }
    collective *self = allocate(1, sizeof *self);
    TRY(allocated(self));
    *self = opened;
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
                                             .read_selection = read_selection,
                                             .read_many = read_many,
                                             .close_file = close_file,
                                             .priority = priority,
                                             .unavailable = why_no_ranks};
