/* All that a scan found, as one block of bytes with offsets in place of pointers, so that it is
 * used as it was broadcast. Each distinct name, form and content is in the pool once. */
#ifndef H5READER_SERIES_TABLE_H
#define H5READER_SERIES_TABLE_H

#include <h5reader.h>

/* A multiple of 8, from the pool's start. */
typedef uint32_t pool_offset;

typedef struct {
    uint64_t scan_requests;
    uint32_t step_count, timed_count, key_count, run_count, pool_bytes;
    pool_offset layout;
} series_header;

typedef struct {
    pool_offset file, group;
} series_source;

/* A value's type and shape. */
typedef struct {
    uint64_t size;
    uint64_t element_bytes; /* as `type` */
    uint32_t type_class, type;
    uint32_t is_native;     /* `type` has the layout of H5READER_NATIVE */
    uint32_t has_text;      /* strings, or an enum whose values all have names */
    uint32_t is_char_array; /* bytes that spell one string, as H5Part stores its strings */
    uint32_t refusal;       /* the status of reading it, if the content is not held */
    uint64_t axis_count;
    uint64_t shape[H5READER_MAX_AXES]; /* the pool holds only the entries in use */
} series_form;

/* The content is the elements, unless they are strings, and then any text, each piece ending in
 * NUL. After a refusal it is the reason. */
typedef struct {
    pool_offset form, content;
} series_value;

enum { NO_ROW = -1, AMBIGUOUS_ROW = -2 };

/* Consecutive steps, by index, that share a value. */
typedef struct {
    pool_offset key; /* the object and the attribute's name, or "", each ending in NUL */
    uint32_t first, count;
    int32_t row; /* in an H5MD element, of the first step */
    series_value value;
} series_run;

typedef struct {
    series_header *header;
    int64_t *steps;
    double *times;
    char *pool;
    series_source *sources;
    series_run *runs;     /* by key, then step */
    uint32_t *key_starts; /* each key's first run, and then the count of runs */
    uint32_t *by_time;    /* the steps that have a time */
} series_table;

typedef struct {
    const series_run *begin, *end;
} series_runs;

uint64_t series_table_bytes(const series_header *header);

/* `bytes` must start with the header. */
series_table series_table_view(void *bytes);

/* Orders a key from the pool against an object and a name. */
int series_compare_key(const char *key, const char *object, const char *name);
const char *series_key_name(const char *key);

/* Empty, or NULL, where there is nothing. */
series_runs series_find_key(const series_table *table, const char *object, const char *name);
const series_run *series_find_run(series_runs runs, size_t step_index);

/* For qsort, on items that start with a step's int64_t. */
int series_compare_steps(const void *left, const void *right);

/* False if `steps`, which ascend, lack it. */
bool series_find_index(const int64_t *steps, size_t count, int64_t step, size_t *index);

series_form series_form_of(const char *pool, series_value value);

/* The form of a char array as the one string that it spells. Any other is unchanged. */
series_form series_string_form(series_form form);

/* Fills `by_time`, once the times are final. */
void series_order_times(series_table *table);

/* The index of the step nearest in time. Some step must have one. */
size_t series_nearest_time(const series_table *table, double time);

#endif
