/* Collects a scan's findings within the size limit, and packs them into a table. */
#ifndef H5READER_SERIES_BUILDER_H
#define H5READER_SERIES_BUILDER_H

#include "base/memory.h"
#include "series/table.h"

typedef struct {
    uint32_t hash, size;
    pool_offset offset;
    uint32_t last_run; /* of a key: one more than its latest run's index */
    bool used;
} pool_entry;

/* Starts as {.limit = ...}. */
typedef struct {
    uint64_t limit;
    series_header header;
    buffer pool, steps, runs, key;
    pool_entry *entries; /* a hash table of what the pool holds */
    size_t entry_count, entry_capacity;
} series_builder;

/* The steps, by index, that a value belongs to. */
typedef struct {
    uint32_t first, count;
    int32_t row;
} series_span;

/* Refuses `count` more items of `size` bytes if they would pass the limit. */
h5reader_status series_check_room(const series_builder *builder, uint64_t count, uint64_t size);

h5reader_status series_intern(series_builder *builder, const void *bytes, size_t size,
                              pool_offset *offset);
h5reader_status series_intern_text(series_builder *builder, const char *text, pool_offset *offset);

/* Steps are added in ascending order. */
h5reader_status series_add_step(series_builder *builder, int64_t step, const char *file,
                                const char *group);

/* A step keeps the first time that it is given. */
void series_offer_time(series_builder *builder, size_t index, double time);

/* The spans of one object and name are added in ascending order. */
h5reader_status series_add_value(series_builder *builder, const char *object, const char *name,
                                 series_span span, series_value value);

/* Appends the findings as plain bytes, a multiple of 8, for another rank's series_import. That adds
 * their steps after its own. */
h5reader_status series_export(const series_builder *builder, buffer *bytes);
h5reader_status series_import(series_builder *builder, const void *bytes);

/* Gives the table's bytes, for free(). */
h5reader_status series_pack(const series_builder *builder, void **bytes, size_t *size);
void series_builder_free(series_builder *builder);

#endif
