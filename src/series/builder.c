#include "series/builder.h"

#include "base/arithmetic.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POOL_ALIGNMENT = 8, FIRST_ENTRY_CAPACITY = 256 };

typedef struct {
    int64_t step;
    double time;
    series_source source;
} added_step;

h5reader_status series_check_room(const series_builder *builder, uint64_t count, uint64_t size) {
    if (saturating_sum(saturating_product(count, size), series_table_bytes(&builder->header)) >
        builder->limit) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "its steps and small values need more than the limit of %" PRIu64
                             " bytes a rank; raise max_held_bytes, or lower max_dataset_bytes",
                             builder->limit);
    }
    return H5READER_OK;
}

static h5reader_status grow_entries(series_builder *builder) {
    size_t capacity = builder->entry_capacity ? 2 * builder->entry_capacity : FIRST_ENTRY_CAPACITY;
    pool_entry *entries = allocate_zeroed(capacity, sizeof *entries);
    if (!entries) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t i = 0; i < builder->entry_capacity; i++) {
        if (builder->entries[i].used) {
            size_t slot = builder->entries[i].hash & (capacity - 1);
            while (entries[slot].used) {
                slot = (slot + 1) & (capacity - 1);
            }
            entries[slot] = builder->entries[i];
        }
    }
    free(builder->entries);
    builder->entries = entries;
    builder->entry_capacity = capacity;
    return H5READER_OK;
}

static h5reader_status add_to_pool(series_builder *builder, const void *bytes, size_t size) {
    size_t padding = (POOL_ALIGNMENT - size % POOL_ALIGNMENT) % POOL_ALIGNMENT;
    TRY(series_check_room(builder, 1, (uint64_t)size + padding));
    TRY(buffer_append(&builder->pool, bytes, size));
    TRY(buffer_append(&builder->pool, (char[POOL_ALIGNMENT]){0}, padding));
    builder->header.pool_bytes = (uint32_t)builder->pool.size;
    return H5READER_OK;
}

/* NULL on failure. The entry moves at the next call. */
static pool_entry *entry_for(series_builder *builder, const void *bytes, size_t size) {
    if (2 * builder->entry_count >= builder->entry_capacity &&
        grow_entries(builder) != H5READER_OK) {
        return NULL;
    }
    uint64_t wide = hash_bytes(HASH_SEED, bytes, size);
    uint32_t hash = (uint32_t)(wide ^ wide >> 32); /* its low bits alone are weak */
    size_t mask = builder->entry_capacity - 1;
    size_t slot = hash & mask;
    for (; builder->entries[slot].used; slot = (slot + 1) & mask) {
        pool_entry *entry = &builder->entries[slot];
        if (entry->hash == hash && entry->size == size &&
            (size == 0 || memcmp((char *)builder->pool.data + entry->offset, bytes, size) == 0)) {
            return entry;
        }
    }
    pool_offset offset = builder->header.pool_bytes;
    if (add_to_pool(builder, bytes, size) != H5READER_OK) {
        return NULL;
    }
    builder->entry_count++;
    builder->entries[slot] = (pool_entry){hash, (uint32_t)size, offset, 0, true};
    return &builder->entries[slot];
}

h5reader_status series_intern(series_builder *builder, const void *bytes, size_t size,
                              pool_offset *offset) {
    const pool_entry *entry = entry_for(builder, bytes, size);
    *offset = entry ? entry->offset : 0;
    return entry ? H5READER_OK : h5reader_last_status();
}

h5reader_status series_intern_text(series_builder *builder, const char *text, pool_offset *offset) {
    return series_intern(builder, text, strlen(text) + 1, offset);
}

h5reader_status series_add_step(series_builder *builder, int64_t step, const char *file,
                                const char *group) {
    added_step added = {.step = step, .time = NAN};
    builder->header.step_count++;
    TRY(series_check_room(builder, 0, 0));
    TRY(series_intern_text(builder, file, &added.source.file));
    TRY(series_intern_text(builder, group, &added.source.group));
    return buffer_append(&builder->steps, &added, sizeof added);
}

void series_offer_time(series_builder *builder, size_t index, double time) {
    added_step *step = (added_step *)builder->steps.data + index;
    if (isnan(step->time)) {
        step->time = time;
    }
}

static bool continues(const series_run *run, series_span span, series_value value) {
    int64_t next_row = run->row < 0 ? run->row : (int64_t)run->row + run->count;
    return run->first + run->count == span.first && next_row == span.row &&
           run->value.form == value.form && run->value.content == value.content;
}

h5reader_status series_add_value(series_builder *builder, const char *object, const char *name,
                                 series_span span, series_value value) {
    builder->key.size = 0;
    TRY(buffer_append(&builder->key, object, strlen(object) + 1));
    TRY(buffer_append(&builder->key, name, strlen(name) + 1));
    pool_entry *key = entry_for(builder, builder->key.data, builder->key.size);
    if (!key) {
        return h5reader_last_status();
    }
    series_run *last = key->last_run ? (series_run *)builder->runs.data + key->last_run - 1 : NULL;
    if (last && continues(last, span, value)) {
        last->count += span.count;
        return H5READER_OK;
    }
    builder->header.key_count += last == NULL;
    key->last_run = ++builder->header.run_count;
    series_run run = {key->offset, span.first, span.count, span.row, value};
    TRY(series_check_room(builder, 0, 0));
    return buffer_append(&builder->runs, &run, sizeof run);
}

/* The header, the pool, the steps, the runs, and the size of what starts at each place of the pool.
 */
h5reader_status series_export(const series_builder *builder, buffer *bytes) {
    TRY(buffer_append(bytes, &builder->header, sizeof builder->header));
    TRY(buffer_append(bytes, builder->pool.data, builder->pool.size));
    TRY(buffer_append(bytes, builder->steps.data, builder->steps.size));
    TRY(buffer_append(bytes, builder->runs.data, builder->runs.size));
    size_t size = (builder->pool.size / POOL_ALIGNMENT / 2 + 1) * 2 * sizeof(uint32_t);
    uint32_t *sizes = buffer_extend(bytes, size);
    TRY(allocated(sizes));
    memset(sizes, 0, size);
    for (size_t i = 0; i < builder->entry_capacity; i++) {
        if (builder->entries[i].size > 0) {
            sizes[builder->entries[i].offset / POOL_ALIGNMENT] = builder->entries[i].size;
        }
    }
    return H5READER_OK;
}

h5reader_status series_import(series_builder *builder, const void *bytes) {
    const series_header *header = bytes;
    const char *pool = (const char *)(header + 1);
    const added_step *steps = (const void *)(pool + header->pool_bytes);
    const series_run *runs = (const void *)(steps + header->step_count);
    const uint32_t *sizes = (const void *)(runs + header->run_count);
    const uint32_t first = builder->header.step_count;
    builder->header.scan_requests += header->scan_requests;
    for (const added_step *step = steps; step < steps + header->step_count; step++) {
        TRY(series_add_step(builder, step->step, pool + step->source.file,
                            pool + step->source.group));
    }
    for (const series_run *run = runs; run < runs + header->run_count; run++) {
        series_value value = run->value;
        series_form form = series_form_of(pool, value);
        /* An empty content has the same place as whatever follows it. */
        size_t size = form.size == 0 && form.refusal == H5READER_OK
                          ? 0
                          : sizes[value.content / POOL_ALIGNMENT];
        TRY(series_intern(builder, pool + value.form, sizes[value.form / POOL_ALIGNMENT],
                          &value.form));
        TRY(series_intern(builder, pool + value.content, size, &value.content));
        TRY(series_add_value(builder, pool + run->key, series_key_name(pool + run->key),
                             (series_span){first + run->first, run->count, run->row}, value));
    }
    return H5READER_OK;
}

static int compare_runs(const void *left, const void *right, void *pool) {
    const series_run *a = left;
    const series_run *b = right;
    if (a->key == b->key) {
        return (a->first > b->first) - (a->first < b->first);
    }
    const char *other = (const char *)pool + b->key;
    return series_compare_key((const char *)pool + a->key, other, series_key_name(other));
}

static void pack_runs(const series_builder *builder, series_table *table) {
    uint32_t count = builder->header.run_count;
    if (count > 0) {
        memcpy(table->runs, builder->runs.data, builder->runs.size);
        qsort_r(table->runs, count, sizeof *table->runs, compare_runs, table->pool);
    }
    uint32_t *start = table->key_starts;
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || table->runs[i].key != table->runs[i - 1].key) {
            *start++ = i;
        }
    }
    *start = count;
}

h5reader_status series_pack(const series_builder *builder, void **bytes, size_t *size) {
    *size = (size_t)series_table_bytes(&builder->header);
    *bytes = allocate_zeroed(1, *size);
    if (!*bytes) {
        return H5READER_ERROR_MEMORY;
    }
    memcpy(*bytes, &builder->header, sizeof builder->header);
    series_table table = series_table_view(*bytes);
    memcpy(table.pool, builder->pool.data, builder->pool.size);
    const added_step *added = (const added_step *)builder->steps.data;
    for (uint32_t i = 0; i < builder->header.step_count; i++) {
        table.steps[i] = added[i].step;
        table.times[i] = added[i].time;
        table.sources[i] = added[i].source;
    }
    pack_runs(builder, &table);
    return H5READER_OK;
}

void series_builder_free(series_builder *builder) {
    free(builder->pool.data);
    free(builder->steps.data);
    free(builder->runs.data);
    free(builder->key.data);
    free(builder->entries);
}
