/* serial and aggregating: a process reads for itself. They differ only in their policy. */
#include "backends/built_in.h"
#include "backends/tuning.h"

typedef struct {
    h5reader_file *file;
    policy rules;
    storage *through; /* that stands for the file's own storage, or NULL */
    bool is_tuned;
    tuning tuning;
} independent;

static h5reader_status open_with(independent opened, void **state) {
    independent *self = allocate(1, sizeof *self);
    TRY(allocated(self));
    *self = opened;
    *state = self;
    return H5READER_OK;
}

static h5reader_status open_serial(void *context, h5reader_file *file, void **state) {
    (void)context;
    policy rules = serial_policy(file->site.settings, &file->site.base, file->cores);
    return open_with((independent){.file = file, .rules = rules}, state);
}

static h5reader_status open_aggregating(void *context, h5reader_file *file, void **state) {
    (void)context;
    policy rules = aggregating_policy(file->site.settings, &file->site.base, file->cores);
    bool is_tuned = tunes_itself(file->site.settings);
    return open_with((independent){.file = file, .rules = rules, .is_tuned = is_tuned}, state);
}

h5reader_status open_executor(h5reader_file *file, const char *options, storage *through,
                              void **state) {
    option_set o = *file->site.settings;
    h5reader_status status = options_parse(&o, options);
    if (status == H5READER_OK) {
        policy rules = strcmp(o.backend, "serial") == 0
                           ? serial_policy(&o, &file->site.base, file->cores)
                           : aggregating_policy(&o, &file->site.base, file->cores);
        status = open_with((independent){.file = file, .rules = rules, .through = through}, state);
    }
    if (status != H5READER_OK) {
        storage_release(through);
    }
    return status;
}

static h5reader_status replace_source(void *context, storage **source) {
    const independent *self = context;
    *source = *source == self->file->storage ? self->through : *source;
    return H5READER_OK;
}

static h5reader_status read_many(void *state, h5reader_request *const *requests, size_t count) {
    independent *self = state;
    if (self->is_tuned) {
        return execute_tuned(self->file, &self->tuning, requests, count);
    }
    execution e;
    h5reader_status status = execution_begin(&e, &self->file->reader->executor, &self->file->meter);
    e.fetcher.before_request = self->through != NULL ? replace_source : NULL;
    e.fetcher.context = self;
    e.base.codecs_may_fetch = self->through == NULL && !self->rules.few_requests;
    if (status == H5READER_OK) {
        status = stream_requests(&e.base, &self->rules, requests, count);
    }
    execution_end(&e, &self->rules);
    return status;
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return read_many(state, &request, 1);
}

static void close_file(void *state) {
    storage_release(((independent *)state)->through);
    free(state);
}

static int serial_priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->serial_priority, !site->shared, 40, 10);
}

static int aggregating_priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->aggregating_priority, site->shared, 30, 10);
}

const h5reader_backend serial_backend = {.struct_size = sizeof(h5reader_backend),
                                         .open_file = open_serial,
                                         .read_selection = read_selection,
                                         .read_many = read_many,
                                         .close_file = close_file,
                                         .priority = serial_priority};

const h5reader_backend aggregating_backend = {.struct_size = sizeof(h5reader_backend),
                                              .open_file = open_aggregating,
                                              .read_selection = read_selection,
                                              .read_many = read_many,
                                              .close_file = close_file,
                                              .priority = aggregating_priority};
