#include "series/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t series_table_bytes(const series_header *header) {
    uint64_t per_step = sizeof(int64_t) + sizeof(double) + sizeof(series_source) + sizeof(uint32_t);
    return sizeof *header + header->pool_bytes + header->step_count * per_step +
           (uint64_t)header->run_count * sizeof(series_run) +
           ((uint64_t)header->key_count + 1) * sizeof(uint32_t);
}

series_table series_table_view(void *bytes) {
    series_table table = {.header = bytes};
    table.steps = (int64_t *)(table.header + 1);
    table.times = (double *)(table.steps + table.header->step_count);
    table.pool = (char *)(table.times + table.header->step_count);
    table.sources = (series_source *)(table.pool + table.header->pool_bytes);
    table.runs = (series_run *)(table.sources + table.header->step_count);
    table.key_starts = (uint32_t *)(table.runs + table.header->run_count);
    table.by_time = table.key_starts + table.header->key_count + 1;
    return table;
}

const char *series_key_name(const char *key) {
    return key + strlen(key) + 1;
}

int series_compare_key(const char *key, const char *object, const char *name) {
    int order = strcmp(key, object);
    return order != 0 ? order : strcmp(series_key_name(key), name);
}

series_runs series_find_key(const series_table *table, const char *object, const char *name) {
    size_t low = 0;
    size_t high = table->header->key_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const series_run *first = &table->runs[table->key_starts[middle]];
        int order = series_compare_key(table->pool + first->key, object, name);
        if (order == 0) {
            return (series_runs){first, &table->runs[table->key_starts[middle + 1]]};
        }
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (series_runs){table->runs, table->runs};
}

static int compare_index_to_run(const void *wanted, const void *item) {
    size_t index = *(const size_t *)wanted;
    const series_run *run = item;
    return index < run->first ? -1 : index - run->first >= run->count;
}

const series_run *series_find_run(series_runs runs, size_t step_index) {
    return bsearch(&step_index, runs.begin, (size_t)(runs.end - runs.begin), sizeof *runs.begin,
                   compare_index_to_run);
}

int series_compare_steps(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

bool series_find_index(const int64_t *steps, size_t count, int64_t step, size_t *index) {
    const int64_t *found = bsearch(&step, steps, count, sizeof step, series_compare_steps);
    *index = found ? (size_t)(found - steps) : 0;
    return found != NULL;
}

series_form series_form_of(const char *pool, series_value value) {
    series_form form = {0};
    const char *held = pool + value.form;
    memcpy(&form, held, offsetof(series_form, shape));
    memcpy(form.shape, held + offsetof(series_form, shape), form.axis_count * sizeof *form.shape);
    return form;
}

series_form series_string_form(series_form form) {
    series_form string = {.size = 1,
                          .element_bytes = sizeof(char *),
                          .type_class = H5READER_CLASS_STRING,
                          .type = H5READER_STRING,
                          .has_text = true};
    return form.is_char_array ? string : form;
}

static int compare_by_time(const void *left, const void *right, void *context) {
    const double *times = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    if (times[a] != times[b]) {
        return times[a] < times[b] ? -1 : 1;
    }
    return (a > b) - (a < b);
}

void series_order_times(series_table *table) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < table->header->step_count; index++) {
        if (isfinite(table->times[index])) {
            table->by_time[count++] = index;
        }
    }
    qsort_r(table->by_time, count, sizeof *table->by_time, compare_by_time, table->times);
    table->header->timed_count = count;
}

/* The first place in `by_time` whose time is not before this one. */
static size_t first_not_before(const series_table *table, double time) {
    size_t low = 0;
    size_t high = table->header->timed_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->times[table->by_time[middle]] < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t series_nearest_time(const series_table *table, double time) {
    size_t later = first_not_before(table, time);
    if (later > 0) {
        double earlier_time = table->times[table->by_time[later - 1]];
        if (later == table->header->timed_count ||
            time - earlier_time <= table->times[table->by_time[later]] - time) {
            return table->by_time[first_not_before(table, earlier_time)];
        }
    }
    return table->by_time[later];
}
