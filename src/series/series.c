/* Opening a series, and looking things up in it. */
#include "base/arithmetic.h"
#include "series/convert.h"
#include "series/pattern.h"
#include "series/scan.h"
#include "series/shares.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DATASET_BYTES = 1 << 10,
    DEFAULT_HELD_BYTES = 64 << 20,
    GREATEST_HELD_BYTES = 1 << 30,
    SUBJECT_BYTES = 8192
};

struct h5reader_series {
    h5reader *reader;
    char *path;
    series_table table;
    h5reader_series_info info;

    /* The file of the last dataset that was opened, since the next is likely to be in it too. */
    pthread_mutex_t lock;
    h5reader_file *file;
    uint64_t file_version; /* as rank 0 saw it before opening */
};

static h5reader_status complete_options(const h5reader_series_options *given,
                                        h5reader_series_options *options) {
    if (given && given->struct_size < offsetof(h5reader_series_options, group_pattern) +
                                          sizeof given->group_pattern) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "the options' struct_size is %zu; set it to their sizeof",
                             given->struct_size);
    }
    if (given) {
        memcpy(options, given,
               given->struct_size < sizeof *options ? given->struct_size : sizeof *options);
    }
    if (options->max_dataset_bytes == 0) {
        options->max_dataset_bytes = DEFAULT_DATASET_BYTES;
    }
    if (options->max_held_bytes == 0) {
        options->max_held_bytes = DEFAULT_HELD_BYTES;
    }
    if (options->max_held_bytes > GREATEST_HELD_BYTES) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "max_held_bytes is %" PRIu64 "; it can be at most 1 GiB",
                             options->max_held_bytes);
    }
    return H5READER_OK;
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static h5reader_status agree_to_open(h5reader *reader, h5reader_status status, const char *path,
                                     const h5reader_series_options *options) {
    char subject[SUBJECT_BYTES];
    snprintf(subject, sizeof subject,
             "h5reader_open_series('%s', '%s', '%s', %" PRIu64 ", %" PRIu64 ")", or_empty(path),
             or_empty(options->group_pattern), or_empty(options->time_name),
             options->max_dataset_bytes, options->max_held_bytes);
    return h5reader_agree(reader, status, subject);
}

static h5reader_status share_table(const h5reader_series *series,
                                   const h5reader_series_options *options, void **bytes,
                                   size_t *size) {
    h5reader *reader = series->reader;
    if (h5reader_rank(reader) == 0) {
        TRY(series_scan_files(reader, series->path, options, bytes, size));
    }
    TRY(h5reader_broadcast(reader, bytes, size));
    if (!series_is_offer(*bytes, *size)) {
        return H5READER_OK;
    }
    h5reader_status status = series_take_offer(reader, series->path, options, *bytes);
    free(*bytes);
    *bytes = NULL;
    return status == H5READER_OK ? h5reader_broadcast(reader, bytes, size) : status;
}

static h5reader_status load_table(h5reader_series *series, const h5reader_series_options *options) {
    void *bytes = NULL;
    size_t size = 0;
    h5reader_status status = share_table(series, options, &bytes, &size);
    if (status != H5READER_OK) {
        free(bytes);
        return status;
    }
    series_table table = series->table = series_table_view(bytes);
    series->info = (h5reader_series_info){.layout = table.pool + table.header->layout,
                                          .step_count = table.header->step_count,
                                          .steps = table.steps,
                                          .times = table.times,
                                          .name_count = table.header->key_count,
                                          .held_bytes = size,
                                          .scan_requests = table.header->scan_requests};
    return H5READER_OK;
}

h5reader_series *h5reader_open_series(h5reader *reader, const char *path,
                                      const h5reader_series_options *options) {
    if (!reader) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    const failure earlier = *last_failure();
    h5reader_series_options complete = {0};
    h5reader_series *series = allocate_zeroed(1, sizeof *series);
    if (series) {
        pthread_mutex_init(&series->lock, NULL);
        series->reader = h5reader_retain(reader);
        series->path = copy_text(or_empty(path), strlen(or_empty(path)));
    }
    h5reader_status status =
        series && series->path ? complete_options(options, &complete) : H5READER_ERROR_MEMORY;
    if (!path) {
        status = h5reader_fail(H5READER_ERROR_ARGUMENT, "the path of the series is NULL");
    }
    if (agree_to_open(reader, status, path, &complete) != H5READER_OK || !series ||
        load_table(series, &complete) != H5READER_OK) {
        h5reader_close_series(series);
        return NULL;
    }
    *last_failure() = earlier; /* the scan tries values that may be absent or unreadable */
    return series;
}

void h5reader_close_series(h5reader_series *series) {
    if (series) {
        h5reader_close_file(series->file);
        pthread_mutex_destroy(&series->lock);
        h5reader_destroy(series->reader);
        free(series->table.header);
        free(series->path);
        free(series);
    }
}

const h5reader_series_info *h5reader_describe_series(const h5reader_series *series) {
    if (!series) {
        h5reader_fail_null("the series");
        return NULL;
    }
    return &series->info;
}

h5reader_status h5reader_series_name_at(const h5reader_series *series, size_t index,
                                        const char **object, const char **name) {
    if (!series) {
        return h5reader_fail_null("the series");
    }
    if (!object || !name) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the place for the object or name is NULL");
    }
    if (index >= series->info.name_count) {
        return h5reader_fail(H5READER_ERROR_BOUNDS, "series '%s' has %zu names, and no name %zu",
                             series->path, series->info.name_count, index);
    }
    const series_table *table = &series->table;
    const char *key = table->pool + table->runs[table->key_starts[index]].key;
    *object = *key ? key : ".";
    *name = *series_key_name(key) ? series_key_name(key) : NULL;
    return H5READER_OK;
}

h5reader_status h5reader_find_step(const h5reader_series *series, double time, int64_t *step) {
    if (!series) {
        return h5reader_fail_null("the series");
    }
    if (!step || isnan(time)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "series '%s': %s", series->path,
                             step ? "the time is NaN" : "the place for the step is NULL");
    }
    if (series->table.header->timed_count == 0) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND,
                             "series '%s': no step has a time; time_name can say where it is",
                             series->path);
    }
    *step = series->table.steps[series_nearest_time(&series->table, time)];
    return H5READER_OK;
}

/* A value as the user named it, and where the table has it. */
typedef struct {
    const h5reader_series *series;
    const int64_t *step; /* NULL: any */
    const char *object, *name;
    size_t index;
    series_runs runs;
    const series_run *run;
} lookup;

/* Puts the series, the step and the value before the last failure's message. */
static h5reader_status explain(const lookup *wanted, h5reader_status status) {
    if (status == H5READER_OK) {
        return status;
    }
    char step[32] = "";
    if (wanted->step) {
        snprintf(step, sizeof step, ", step %" PRId64, *wanted->step);
    }
    return h5reader_fail(status, "series '%s'%s, %s%s%s'%s': %s", wanted->series->path, step,
                         wanted->name ? "attribute '" : "", or_empty(wanted->name),
                         wanted->name ? "' of " : "", or_empty(wanted->object),
                         h5reader_error_message());
}

/* The table names what lies within a step's group by its path from there. */
static const char *within_group(const char *path, const char *group) {
    size_t length = strcmp(group, "/") == 0 ? 0 : strlen(group);
    if (*path == '/' && strncmp(path, group, length) == 0 &&
        (path[length] == '/' || path[length] == '\0')) {
        return path + length + (path[length] == '/');
    }
    return path;
}

static h5reader_status search_table(lookup *wanted) {
    const series_table *table = &wanted->series->table;
    size_t count = table->header->step_count;
    if (!wanted->object || (wanted->name && !*wanted->name)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the object is NULL, or the name is empty");
    }
    if (wanted->step && !series_find_index(table->steps, count, *wanted->step, &wanted->index)) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND,
                             "no such step; there are %zu, from %" PRId64 " to %" PRId64, count,
                             table->steps[0], table->steps[count - 1]);
    }
    char *path = series_join("", wanted->object);
    if (!path) {
        return H5READER_ERROR_MEMORY;
    }
    const char *group = table->pool + table->sources[wanted->index].group;
    wanted->runs = series_find_key(table, within_group(path, group), or_empty(wanted->name));
    free(path);
    if (wanted->runs.begin == wanted->runs.end) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "not found at any step");
    }
    wanted->run = wanted->step ? series_find_run(wanted->runs, wanted->index) : wanted->runs.begin;
    return wanted->run ? H5READER_OK
                       : h5reader_fail(H5READER_ERROR_NOT_FOUND,
                                       "not found at this step, though others have it");
}

/* On failure, `run` is NULL and the thread's last status says why. */
static lookup look_up(const h5reader_series *series, const int64_t *step, const char *object,
                      const char *name) {
    lookup wanted = {.series = series, .step = step, .object = object, .name = name};
    if (series) {
        explain(&wanted, search_table(&wanted));
    } else {
        h5reader_fail_null("the series");
    }
    return wanted;
}

h5reader_status h5reader_read_step_value(const h5reader_series *series, int64_t step,
                                         const char *object, const char *name, h5reader_type type,
                                         void *out, size_t out_bytes) {
    lookup found = look_up(series, &step, object, name);
    if (!found.run) {
        return h5reader_last_status();
    }
    return explain(&found, series_convert(&series->table, found.run->value, type, out, out_bytes));
}

h5reader_status h5reader_series_varies(const h5reader_series *series, const char *object,
                                       const char *name, bool *varies) {
    lookup found = look_up(series, NULL, object, name);
    if (!found.run) {
        return h5reader_last_status();
    }
    if (!varies) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the place for the answer is NULL");
    }
    series_value first = found.run->value;
    size_t same_steps = 0;
    for (const series_run *run = found.runs.begin;
         run != found.runs.end && memcmp(&run->value, &first, sizeof first) == 0; run++) {
        same_steps += run->count;
    }
    *varies = same_steps < series->info.step_count;
    if (!*varies && series_form_of(series->table.pool, first).refusal != H5READER_OK) {
        /* Contents that are not held cannot be compared. */
        return explain(&found, series_convert(&series->table, first, H5READER_NATIVE, NULL, 0));
    }
    return H5READER_OK;
}

h5reader_status h5reader_describe_step_value(const h5reader_series *series, int64_t step,
                                             const char *object, const char *name,
                                             h5reader_step_value_info *info, size_t struct_size) {
    lookup found = look_up(series, &step, object, name);
    if (!found.run) {
        return h5reader_last_status();
    }
    if (!info) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the place for the description is NULL");
    }
    const series_table *table = &series->table;
    const series_run *run = found.run;
    series_form form = series_string_form(series_form_of(table->pool, run->value));
    h5reader_step_value_info full = {
        .axis_count = (size_t)form.axis_count,
        .shape = (const uint64_t *)(table->pool + run->value.form + offsetof(series_form, shape)),
        .size = form.size,
        .type_class = (h5reader_class)form.type_class,
        .type = (h5reader_type)form.type,
        .element_bytes = (size_t)form.element_bytes,
        .held = form.refusal == H5READER_OK,
        .file = table->pool + table->sources[found.index].file,
        .group = table->pool + table->sources[found.index].group,
        .row = run->row < 0 ? -1 : run->row + (int64_t)(found.index - run->first)};
    memset(info, 0, struct_size);
    memcpy(info, &full, struct_size < sizeof full ? struct_size : sizeof full);
    return H5READER_OK;
}

/* The path in its file of a dataset that was found; for free(). */
static char *dataset_path(const lookup *found) {
    const series_table *table = &found->series->table;
    if (found->run->row == AMBIGUOUS_ROW) {
        explain(found, series_convert(table, found->run->value, H5READER_NATIVE, NULL, 0));
        return NULL;
    }
    const char *key = table->pool + found->run->key;
    char *path =
        series_join(*key == '/' ? "" : table->pool + table->sources[found->index].group, key);
    if (!path || found->run->row == NO_ROW) {
        return path;
    }
    char *value_path = series_join(path, "value");
    free(path);
    return value_path;
}

/* Collective. Gives rank 0's version of the file, and fails where `subject` is not rank 0's. */
static h5reader_status share_version(h5reader *reader, const char *path, const char *subject,
                                     uint64_t *version) {
    uint64_t own[] = {hash_text(HASH_SEED, subject),
                      h5reader_rank(reader) == 0 ? series_file_version(path) : 0};
    void *bytes = own;
    size_t size = sizeof own;
    TRY(h5reader_broadcast(reader, &bytes, &size));
    const uint64_t *first = bytes;
    const bool is_same = size == sizeof own && first[0] == own[0];
    *version = is_same ? first[1] : 0;
    free(bytes != own ? bytes : NULL);
    /* The others learn of it in their next collective call. */
    return is_same ? H5READER_OK
                   : h5reader_agree(reader,
                                    FAIL(H5READER_ERROR_MISMATCH,
                                         "the ranks made different calls: %s differs from rank 0's",
                                         subject),
                                    NULL);
}

/* Collective. A run may have added steps since the file was opened, and it is then opened anew. */
static h5reader_dataset *open_in_file(h5reader_series *series, const char *path, uint64_t version,
                                      const char *name) {
    pthread_mutex_lock(&series->lock);
    h5reader_file *file = series->file;
    if (!file || version == 0 || version != series->file_version) {
        file = h5reader_open_file(series->reader, path);
    }
    /* Closing can be collective, so it waits until all ranks are known to be here. */
    if (file && file != series->file) {
        h5reader_close_file(series->file);
        series->file = file;
        series->file_version = version;
    }
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    pthread_mutex_unlock(&series->lock);
    return dataset;
}

h5reader_dataset *h5reader_open_step_dataset(h5reader_series *series, int64_t step,
                                             const char *object) {
    lookup found = look_up(series, &step, object, NULL);
    if (!series) {
        return NULL;
    }
    char *name = found.run ? dataset_path(&found) : NULL;
    if (!name) {
        h5reader_agree(series->reader, h5reader_last_status(), NULL);
        return NULL;
    }
    char subject[SUBJECT_BYTES];
    snprintf(subject, sizeof subject, "h5reader_open_step_dataset('%s', %" PRId64 ", '%s')",
             series->path, step, name);
    const char *path = series->table.pool + series->table.sources[found.index].file;
    uint64_t version = 0;
    h5reader_dataset *dataset =
        share_version(series->reader, path, subject, &version) == H5READER_OK
            ? open_in_file(series, path, version, name)
            : NULL;
    free(name);
    return dataset;
}
