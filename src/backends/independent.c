/* serial and aggregating: a process reads for itself. */
#include "backends/built_in.h"
#include "backends/tuning.h"

typedef struct {
    h5reader_file *file;
    storage *stand_in; /* for the file's own storage, or NULL */
    bool is_tuned;
    policy rules;     /* if it is not */
    object_lock lock; /* around the tuning, if it is */
    tuning tuning;
} independent;

policy_kind policy_kind_of(const char *backend, const option_set *o) {
    if (strcmp(backend, "aggregating") == 0) {
        return strcmp(o->backend, "aggregating") == 0 ? POLICY_AGGREGATING : POLICY_TUNED;
    }
    return strcmp(backend, "collective") == 0 ? POLICY_COLLECTIVE : POLICY_SERIAL;
}

static h5reader_status open_with(h5reader_file *file, policy_kind kind, const option_set *o,
                                 void **state) {
    independent *self = allocate_zeroed(1, sizeof *self);
    TRY(allocated(self));
    self->file = file;
    self->is_tuned = kind == POLICY_TUNED;
    self->rules = make_policy(kind, o, &file->site.base, file->cores, NULL);
    if (self->is_tuned) {
        object_lock_create(&self->lock);
    }
    *state = self;
    return H5READER_OK;
}

/* `context` is the backend's name. */
static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    const option_set *o = file->site.settings;
    return open_with(file, policy_kind_of(context, o), o, state);
}

h5reader_status open_executor(h5reader_file *file, const char *options, storage *stand_in,
                              void **state) {
    option_set o = *file->site.settings;
    h5reader_status status = options_parse(&o, options);
    if (!file->reader->may_start_threads) {
        o.threads = o.concurrent_requests = 1;
    }
    if (status == H5READER_OK) {
        bool is_serial = strcmp(o.backend, "serial") == 0;
        status = open_with(file, is_serial ? POLICY_SERIAL : POLICY_AGGREGATING, &o, state);
    }
    if (status != H5READER_OK) {
        storage_release(stand_in);
        return status;
    }
    ((independent *)*state)->stand_in = stand_in;
    return H5READER_OK;
}

static void close_file(void *state) {
    independent *self = state;
    if (self->is_tuned) {
        object_lock_destroy(&self->lock);
    }
    storage_release(self->stand_in);
    free(self);
}

/* How `auto` reads for one process on shared storage: it times the requests that it makes anyway,
 * and makes a new policy after each work list. */
static policy tune(void *state, const request_times *recent) {
    independent *self = state;
    const file_site *site = &self->file->site;
    tuning *t = &self->tuning;
    object_lock_take(&self->lock);
    /* A file's first requests also pay for locks and connections. */
    if (t->has_read) {
        request_times_add(&t->times, recent);
    }
    t->has_read |= recent->count[SHORT_REQUESTS] + recent->count[LONG_REQUESTS] > 0;
    storage_costs costs = estimate_costs(&t->times, site->settings);
    policy rules =
        make_policy(POLICY_TUNED, site->settings, &site->base, self->file->cores, &costs);
    log_tuning(self->file, t, &costs, &rules);
    object_lock_release(&self->lock);
    return rules;
}

static stream_setup setup_for(independent *self, const read_batch *b, policy *tuned) {
    if (self->is_tuned) {
        *tuned = tune(self, &(request_times){0});
    }
    return (stream_setup){.queue = self->file->reader->queue,
                          .meter = &self->file->meter,
                          .rules = self->is_tuned ? tuned : &self->rules,
                          .in_background = b->in_background,
                          .own = self->file->storage,
                          .stand_in = self->stand_in,
                          .tune = self->is_tuned ? tune : NULL,
                          .context = self};
}

typedef struct {
    stream *stream;
    transfer transfers[];
} independent_run;

static h5reader_status start(void *state, read_batch *b) {
    policy tuned;
    stream_setup setup = setup_for(state, b, &tuned);
    if (b->count == 1 && !b->in_background) { /* for a small read, allocating would show */
        return stream_run(&setup, &bound(b->requests[0])->read.transfer, 1);
    }
    independent_run *run = allocate(1, sizeof *run + b->count * sizeof(transfer));
    TRY(allocated(run));
    for (size_t i = 0; i < b->count; i++) {
        run->transfers[i] = bound(b->requests[i])->read.transfer;
    }
    h5reader_status status = b->in_background
                                 ? stream_start(&setup, run->transfers, b->count, &run->stream)
                                 : stream_run(&setup, run->transfers, b->count);
    if (b->in_background && status == H5READER_OK) {
        b->run = run;
    } else {
        free(run);
    }
    return status;
}

static bool progress(void *state, read_batch *b) {
    (void)state;
    return b->run == NULL || stream_progress(((independent_run *)b->run)->stream);
}

static h5reader_status finish(void *state, read_batch *b) {
    (void)state;
    if (b->run == NULL) {
        return H5READER_OK;
    }
    h5reader_status status = stream_finish(((independent_run *)b->run)->stream, H5READER_OK);
    free(b->run);
    return status;
}

static int serial_priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->serial_priority, !site->shared, 40, 10);
}

static int aggregating_priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->aggregating_priority, site->shared, 30, 10);
}

const batch_slots independent_slots = {start, progress, finish};

const h5reader_backend serial_backend = {.struct_size = sizeof(h5reader_backend),
                                         .open_file = open_file,
                                         .close_file = close_file,
                                         .priority = serial_priority};

const h5reader_backend aggregating_backend = {.struct_size = sizeof(h5reader_backend),
                                              .open_file = open_file,
                                              .close_file = close_file,
                                              .priority = aggregating_priority};
