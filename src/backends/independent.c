/* serial and aggregating: a process reads for itself. They differ only in their policy. */
#include "backends/built_in.h"

typedef struct {
    h5reader_file *file;
    policy rules;
} independent;

static h5reader_status open_with(h5reader_file *file, policy rules, void **state) {
    independent *self = allocate(1, sizeof *self);
    TRY(allocated(self));
    *self = (independent){file, rules};
    *state = self;
    return H5READER_OK;
}

static h5reader_status open_serial(void *context, h5reader_file *file, void **state) {
    (void)context;
    return open_with(file, serial_policy(file->site.settings, &file->site.base, file->cores),
                     state);
}

static h5reader_status open_aggregating(void *context, h5reader_file *file, void **state) {
    (void)context;
    return open_with(file, aggregating_policy(file->site.settings, &file->site.base, file->cores),
                     state);
}

static h5reader_status read_many(void *state, h5reader_request *const *requests, size_t count) {
    independent *self = state;
    return execute_requests(self->file, &self->rules, requests, count);
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return read_many(state, &request, 1);
}

static void close_file(void *state) {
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
