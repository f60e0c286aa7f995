#include "workloads.h"

#include <h5reader/grid.h>
#include <h5reader/shared.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This part's stretch of `count` things. */
static h5reader_range stretch(share own, uint64_t count) {
    return (h5reader_range){count * own.part / own.part_count,
                            count * (own.part + 1) / own.part_count};
}

/* ---- Columns of made-up values ---- */

typedef struct {
    h5reader_file *file;
    size_t count;
    h5reader_dataset **datasets;
} columns;

/* With a first small read, so that what a reader does only once is done. */
static columns open_columns(share own, size_t count) {
    columns c = {made(open_stored(own.reader, &input, 0)), count, zeros(count, sizeof(void *))};
    char(*texts)[24] = zeros(count, sizeof *texts);
    const char **names = zeros(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(texts[i], sizeof texts[i], "%zu", i);
        names[i] = texts[i];
    }
    must(h5reader_open_datasets(c.file, names, count, c.datasets));
    free((void *)names);
    free(texts);
    const uint64_t first[3] = {0};
    uint32_t value = 0;
    h5reader_selection *point =
        h5reader_select_points(first, 1, h5reader_describe(c.datasets[0])->axis_count);
    must(h5reader_read_selection(c.datasets[0], point, H5READER_UINT32, &value, sizeof value));
    expect(value == made_up_value(0, 0));
    h5reader_selection_free(point);
    return c;
}

static void close_columns(columns c) {
    for (size_t i = 0; i < c.count; i++) {
        h5reader_close_dataset(c.datasets[i]);
    }
    h5reader_close_file(c.file);
    free((void *)c.datasets);
}

/* One batch, of the same rows of each column. */
static void read_ranges(share own, size_t column_count, const h5reader_range *ranges, size_t count,
                        double delay) {
    columns c = open_columns(own, column_count);
    h5reader_selection *rows = made(h5reader_select_ranges(ranges, count));
    const uint64_t size = h5reader_selection_size(rows);
    uint32_t *values = zeros(size * c.count, sizeof *values);
    h5reader_read *reads = zeros(c.count, sizeof *reads);
    for (size_t i = 0; i < c.count; i++) {
        reads[i] =
            (h5reader_read){c.datasets[i], rows, H5READER_UINT32, values + i * size, 4 * size, 0};
    }
    begin_timing(delay);
    must(h5reader_read_many(c.file, reads, c.count));
    end_timing(4 * size * c.count);
    const uint32_t *value = values;
    for (size_t i = 0; i < c.count; i++) {
        for (const h5reader_range *range = ranges; range < ranges + count; range++) {
            for (uint64_t row = range->begin; row < range->end; row++) {
                expect(*value++ == made_up_value(i, row));
            }
        }
    }
    free(reads);
    free(values);
    h5reader_selection_free(rows);
    close_columns(c);
}

static void read_range(share own, size_t column_count, h5reader_range range, double delay) {
    read_ranges(own, column_count, &range, 1, delay);
}

static void opening(share own) {
    begin_timing(0);
    columns c = open_columns(own, COLUMN_COUNT);
    end_timing(4);
    close_columns(c);
}

static void tiny(share own) {
    read_range(own, 1, stretch(own, 2 * (uint64_t)job_size), 0);
}

static void late(share own) {
    read_range(own, 1, stretch(own, 2 * (uint64_t)job_size), 0.1);
}

static void slabs(share own) {
    read_range(own, 1, stretch(own, (uint64_t)job_size << 18), 0);
}

static void small_columns(share own) {
    read_range(own, SMALL_COLUMN_COUNT, stretch(own, SMALL_COLUMN_ROWS), 0);
}

static void table(share own) {
    read_range(own, 1, (h5reader_range){0, 250000}, 0);
}

static void small_table(share own) {
    read_range(own, 1, (h5reader_range){0, 12500}, 0);
}

static void shared_table(share own) {
    enum { ROWS = 250000 };
    columns c = open_columns(own, 1);
    h5reader_selection *rows = h5reader_select_strided(0, ROWS, 1);
    begin_timing(0);
    const h5reader_shared *result =
        made(h5reader_read_shared(c.datasets[0], rows, H5READER_UINT32));
    end_timing(result->bytes);
    /* The ranks of a node have the same memory, so one check serves them all. */
    static const void *checked;
    for (uint64_t row = 0; row < ROWS && result->values != checked; row++) {
        expect(((const uint32_t *)result->values)[row] == made_up_value(0, row));
    }
    checked = result->private_reason == NULL ? result->values : NULL;
    h5reader_shared_free(result);
    h5reader_selection_free(rows);
    close_columns(c);
}

/* One of each two neighbouring cells is wanted, and those are dealt to the ranks in turn. */
static void synapses(share own) {
    const uint64_t cells = 131072;
    const uint64_t edges = 100;
    h5reader_range *ranges = zeros(cells / own.part_count + 1, sizeof *ranges);
    size_t count = 0;
    for (uint64_t pair = own.part; pair < cells; pair += own.part_count) {
        const uint64_t chosen = 2 * pair + (pair * 2654435761U >> 13 & 1);
        ranges[count++] = (h5reader_range){chosen * edges, (chosen + 1) * edges};
    }
    read_ranges(own, COLUMN_COUNT, ranges, count, 0);
    free(ranges);
}

static void grid(share own) {
    columns c = open_columns(own, 1);
    const uint64_t *shape = h5reader_describe(c.datasets[0])->shape;
    const int part = (int)own.part;
    int dims[3] = {0};
    must(h5reader_dims_create_weighted((int)own.part_count, 3, NULL, dims));
    const int coords[3] = {part / dims[2] / dims[1], part / dims[2] % dims[1], part % dims[2]};
    const h5reader_block block = {sizeof block,     3,   shape, dims, coords, (uint64_t[]){1, 1, 1},
                                  (int[]){1, 1, 1}, NULL};
    h5reader_block_axis axes[3];
    h5reader_selection *cells = made(h5reader_select_padded_block(&block, axes));
    const uint64_t size = axes[0].size * axes[1].size * axes[2].size;
    uint32_t *values = zeros(size, sizeof *values);
    begin_timing(0);
    must(h5reader_read_selection(c.datasets[0], cells, H5READER_UINT32, values, 4 * size));
    end_timing(4 * size);
    for (uint64_t at = 0; at < size; at++) {
        const uint64_t local[3] = {at / axes[2].size / axes[1].size,
                                   at / axes[2].size % axes[1].size, at % axes[2].size};
        uint64_t index = 0;
        for (int k = 0; k < 3; k++) {
            index = index * shape[k] + (axes[k].owned.begin + local[k] + shape[k] - 1) % shape[k];
        }
        expect(values[at] == made_up_value(0, index));
    }
    free(values);
    h5reader_selection_free(cells);
    close_columns(c);
}

/* ---- Chunks and strings that all ranks want ---- */

static void *read_whole(share own, const char *name, h5reader_type type, size_t count) {
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_dataset *dataset = made(h5reader_open_dataset(file, name));
    const size_t bytes = count * h5reader_type_size(type);
    void *values = zeros(bytes, 1);
    begin_timing(0);
    must(h5reader_read_rows(dataset, 0, count, type, values, bytes));
    end_timing(bytes);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return values;
}

static void gzip_table(share own) {
    uint32_t *values = read_whole(own, "gzip", H5READER_UINT32, GZIP_ROWS);
    for (uint32_t i = 0; i < GZIP_ROWS; i++) {
        expect(values[i] == i + 1);
    }
    free(values);
}

static void strings(share own) {
    char **values = read_whole(own, "strings", H5READER_STRING, STRING_COUNT);
    for (long i = 0; i < STRING_COUNT; i++) {
        expect(strtol(values[i], NULL, 10) == i + 1);
    }
    h5reader_free_strings(values, STRING_COUNT);
    free((void *)values);
}

/* ---- Many small objects, timed from opening the file ---- */

static void expect_counted(const double *values, uint64_t first, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        expect(values[i] == (double)(first + i + 1));
    }
}

static void attributes(share own) {
    double values[ATTRIBUTE_SIZE];
    begin_timing(0);
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_file *view = made(h5reader_open_view(file, "objects"));
    for (int i = 0; i < OBJECT_COUNT; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "objects/%d", i);
        must(
            h5reader_read_attribute(view, name, "values", H5READER_FLOAT64, values, sizeof values));
        expect_counted(values, (uint64_t)i * ATTRIBUTE_SIZE, ATTRIBUTE_SIZE);
    }
    end_timing(OBJECT_COUNT * sizeof values);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

/* The view reads nothing ahead, since the tree grows with the job and each rank wants little of it.
 */
static void zones(share own) {
    const h5reader_range wanted = stretch(own, (uint64_t)job_size);
    const size_t count = (wanted.end - wanted.begin) * ZONE_FIELDS;
    double(*values)[FIELD_SIZE] = zeros(count, sizeof *values);
    h5reader_read *reads = zeros(count, sizeof *reads);
    h5reader_selection *all = h5reader_select_all();
    begin_timing(0);
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_file *view = made(h5reader_open_view(file, NULL));
    for (size_t i = 0; i < count; i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "zones/%zu/%zu", (size_t)wanted.begin + i / ZONE_FIELDS,
                       i % ZONE_FIELDS);
        reads[i] = (h5reader_read){made(h5reader_open_dataset(view, name)),
                                   all,
                                   H5READER_FLOAT64,
                                   values[i],
                                   sizeof *values,
                                   0};
    }
    must(h5reader_read_many(file, reads, count));
    end_timing(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        expect_counted(values[i], (wanted.begin * ZONE_FIELDS + i) * FIELD_SIZE, FIELD_SIZE);
        h5reader_close_dataset(reads[i].dataset);
    }
    h5reader_close_file(view);
    h5reader_close_file(file);
    h5reader_selection_free(all);
    free(reads);
    free(values);
}

static void files(share own) {
    enum { FILE_COUNT = 10 };
    const h5reader_range rows = stretch(own, SMALL_COLUMN_ROWS);
    const uint64_t size = rows.end - rows.begin;
    uint32_t *values = zeros(size, sizeof *values);
    begin_timing(0);
    for (uint64_t i = 0; i < FILE_COUNT; i++) {
        h5reader_file *file = made(open_stored(own.reader, &input, i));
        h5reader_dataset *dataset = made(h5reader_open_dataset(file, "0"));
        memset(values, 0, 4 * size);
        must(h5reader_read_rows(dataset, rows.begin, rows.end, H5READER_UINT32, values, 4 * size));
        for (uint64_t row = 0; row < size; row++) {
            expect(values[row] == made_up_value(0, rows.begin + row));
        }
        h5reader_close_dataset(dataset);
        h5reader_close_file(file);
    }
    end_timing(4 * size * FILE_COUNT);
    free(values);
}

const workload workloads[] = {
    {"open", "Open a file and 14 datasets, and read one value", write_columns, opening},
    {"tiny", "Two values a rank", write_columns, tiny},
    {"late", "As tiny, from when a rank that is 100 ms late arrives", write_columns, late},
    {"small-table", "The same 50 kB for all", write_columns, small_table},
    {"table", "The same 1 MB for all", write_columns, table},
    {"shared-table", "The same 1 MB, held once a node", write_columns, shared_table},
    {"gzip-table", "The same 100 kB of gzip chunks for all", write_tables, gzip_table},
    {"strings", "The same 2,000 strings for all", write_tables, strings},
    {"synapses", "734 MB of 14 columns: every second cell of 100 edges, dealt in turn",
     write_columns, synapses},
    {"small-columns", "Each rank's part of 256 columns of 256 KiB", write_small_columns,
     small_columns},
    {"slabs", "1 MiB a rank", write_columns, slabs},
    {"grid", "A restart: 16^3 cells a rank, with a periodic halo", write_mesh, grid},
    {"circuit", "SONATA, 60,000 cells of 40 synapses: open, 13 attributes, the index, 14 columns",
     write_and_load_circuit, load_circuit},
    {"node-set", "A node set, by one attribute of those cells", write_and_load_circuit,
     find_node_set},
    {"report", "Open a report of 4,096 nodes, and read one node a rank", write_report, read_report},
    {"spikes", "Open 4,096 unsorted spikes, and scan them for one node a rank", write_spikes,
     scan_spikes},
    {"attributes", "Open, and 120 attributes for all, on a view", write_attributes, attributes},
    {"zones", "Open, and 3 datasets of 2 kB that are the rank's own, in one batch", write_zones,
     zones},
    {"files", "Open 10 files in turn, for the rank's part of 256 KiB from each",
     write_small_columns, files},
    {NULL, NULL, NULL, NULL}};
