#include "series/builder.h"

#include <h5reader/layer.h>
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

h5reader_status series_out_of_memory(void) {
    h5reader_fail(H5READER_ERROR_MEMORY, "no memory for the series");
    return H5READER_ERROR_MEMORY;
}

h5reader_status series_append(series_buffer *buffer, const void *bytes, size_t size) {
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        size_t capacity = 2 * buffer->capacity + size + 1;
        char *grown = realloc(buffer->bytes, capacity);
        if (!grown) {
            return series_out_of_memory();
        }
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    if (bytes) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
    } else {
        memset(buffer->bytes + buffer->size, 0, size);
    }
    buffer->size += size;
    return H5READER_OK;
}

h5reader_status series_check_room(const series_builder *builder, uint64_t count, uint64_t size) {
    uint64_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) ||
        __builtin_add_overflow(total, series_table_bytes(&builder->header), &total) ||
        total > builder->limit) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "its steps and small values need more than the limit of %" PRIu64
                             " bytes a rank; raise max_held_bytes, or lower max_dataset_bytes",
                             builder->limit);
    }
    return H5READER_OK;
}

/* FNV-1a. Its low bits are weak, so the high half is folded in. */
static uint32_t hash_bytes(const unsigned char *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    }
    return (uint32_t)(hash ^ (hash >> 32));
}

static h5reader_status grow_entries(series_builder *builder) {
    size_t capacity = builder->entry_capacity ? 2 * builder->entry_capacity : FIRST_ENTRY_CAPACITY;
    pool_entry *entries = calloc(capacity, sizeof *entries);
    if (!entries) {
        return series_out_of_memory();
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
    h5reader_status status = series_check_room(builder, 1, (uint64_t)size + padding);
    if (status == H5READER_OK) {
        status = series_append(&builder->pool, bytes, size);
    }
    if (status == H5READER_OK) {
        status = series_append(&builder->pool, NULL, padding);
    }
    builder->header.pool_bytes = (uint32_t)builder->pool.size;
    return status;
}

/* NULL on failure. The entry moves at the next call. */
static pool_entry *entry_for(series_builder *builder, const void *bytes, size_t size) {
    if (2 * builder->entry_count >= builder->entry_capacity &&
        grow_entries(builder) != H5READER_OK) {
        return NULL;
    }
    uint32_t hash = hash_bytes(bytes, size);
    size_t mask = builder->entry_capacity - 1;
    size_t slot = hash & mask;
    for (; builder->entries[slot].used; slot = (slot + 1) & mask) {
        pool_entry *entry = &builder->entries[slot];
        if (entry->hash == hash && entry->size == size &&
            (size == 0 || memcmp(builder->pool.bytes + entry->offset, bytes, size) == 0)) {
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
    h5reader_status status = series_check_room(builder, 0, 0);
    if (status == H5READER_OK) {
        status = series_intern_text(builder, file, &added.source.file);
    }
    if (status == H5READER_OK) {
        status = series_intern_text(builder, group, &added.source.group);
    }
    return status == H5READER_OK ? series_append(&builder->steps, &added, sizeof added) : status;
}

void series_offer_time(series_builder *builder, size_t index, double time) {
    added_step *step = (added_step *)builder->steps.bytes + index;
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
    pool_entry *key = NULL;
    if (series_append(&builder->key, object, strlen(object) + 1) == H5READER_OK &&
        series_append(&builder->key, name, strlen(name) + 1) == H5READER_OK) {
        key = entry_for(builder, builder->key.bytes, builder->key.size);
    }
    if (!key) {
        return h5reader_last_status();
    }
    series_run *last = key->last_run ? (series_run *)builder->runs.bytes + key->last_run - 1 : NULL;
    if (last && continues(last, span, value)) {
        last->count += span.count;
        return H5READER_OK;
    }
    builder->header.key_count += last == NULL;
    key->last_run = ++builder->header.run_count;
    series_run run = {key->offset, span.first, span.count, span.row, value};
    h5reader_status status = series_check_room(builder, 0, 0);
    return status == H5READER_OK ? series_append(&builder->runs, &run, sizeof run) : status;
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
        memcpy(table->runs, builder->runs.bytes, builder->runs.size);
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
    *bytes = calloc(1, *size);
    if (!*bytes) {
        return series_out_of_memory();
    }
    memcpy(*bytes, &builder->header, sizeof builder->header);
    series_table table = series_table_view(*bytes);
    memcpy(table.pool, builder->pool.bytes, builder->pool.size);
    const added_step *added = (const added_step *)builder->steps.bytes;
    for (uint32_t i = 0; i < builder->header.step_count; i++) {
        table.steps[i] = added[i].step;
        table.times[i] = added[i].time;
        table.sources[i] = added[i].source;
    }
    pack_runs(builder, &table);
    return H5READER_OK;
}

void series_builder_free(series_builder *builder) {
    free(builder->pool.bytes);
    free(builder->steps.bytes);
    free(builder->runs.bytes);
    free(builder->key.bytes);
    free(builder->entries);
}
