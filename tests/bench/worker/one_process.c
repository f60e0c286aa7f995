/* One dataset, read by one process. Each run opens it afresh, outside the timing, so that none
 * profits from what an earlier one left in HDF5's caches. */
#include "baselines.h"
#include "contest.h"
#include "limit.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELL = 400, CELL_SPACING = 25600, REPORT_BLOCK = 100, REPORT_ROW_STEP = 4 };

typedef struct {
    table data;
    picks wanted;
    char *path;
    uint32_t *out;
    uint32_t *expected;
    size_t out_bytes;
    limit *bare;

    /* Open during one run. */
    h5reader *reader;
    h5reader_file *file;
    h5reader_dataset *dataset;
    hid_t plain_file;
    hid_t plain_dataset;
} workload;

static picks pick_whole(const table *of) {
    return pick_range(0, of->length);
}

static picks pick_scatter(const table *of) {
    return pick_indices(of->length, of->length / 100);
}

static picks pick_shuffled(const table *of) {
    picks chosen = pick_scatter(of);
    shuffle_picks(&chosen);
    return chosen;
}

static picks pick_sparse(const table *of) {
    return pick_indices(of->length, 1000);
}

static picks pick_cells(const table *of) {
    return pick_regularly(of->length, CELL, CELL_SPACING);
}

static picks pick_few_cells(const table *of) {
    return pick_regularly(of->length, CELL, (uint64_t)CELL_SPACING * 10);
}

static picks pick_many_cells(const table *of) {
    return pick_regularly(of->length, CELL, CELL_SPACING / 10);
}

static picks pick_report(const table *of) {
    picks chosen = keep_hand(deal_blocks(of->length, REPORT_BLOCK, 50, 1), 1, 0);
    chosen.row_count = of->row_count / REPORT_ROW_STEP;
    chosen.row_step = REPORT_ROW_STEP;
    return chosen;
}

static const table floats = {"floats", VALUES_UNIFORM_FLOATS, 1, 0, 64000000, 0, false};
static const table gzip = {"gzip", VALUES_NORMAL_FLOATS, 1, 0, 16000000, 16384, true};
static const table report = {"report", VALUES_UNIFORM_FLOATS, 1, 500, 100000, 0, false};
static const table small_chunks = {"small-chunks", VALUES_UNIFORM_FLOATS, 1, 0, 100000000, 1000,
                                   false};

static const struct {
    const char *name;
    const table *data;
    picks (*pick)(const table *of);
} known[] = {
    {"whole", &floats, pick_whole},
    {"scatter", &floats, pick_scatter},
    {"sparse", &floats, pick_sparse},
    {"cells", &floats, pick_cells},
    {"shuffled", &floats, pick_shuffled},
    {"gzip-whole", &gzip, pick_whole},
    {"gzip-scatter", &gzip, pick_scatter},
    {"report", &report, pick_report},
    {"small-chunks", &small_chunks, pick_cells},
    {"small-chunks-few", &small_chunks, pick_few_cells},
    {"small-chunks-many", &small_chunks, pick_many_cells},
};

/* "+bare" has one thread, "+bare-threads" one a core, and "+bare-hinted" announces its pages. */
static bool is_limit(const char *reader) {
    return is_named(reader, "+bare") || is_named(reader, "+bare-threads") ||
           is_named(reader, "+bare-hinted");
}

static void prepare_bare(workload *work) {
    picks ascending = work->wanted.shuffled ? pick_scatter(&work->data) : work->wanted;
    work->bare = prepare_limit(work->path, &work->data, &ascending, work->out);
    if (work->wanted.shuffled) {
        free_picks(&ascending);
    }
}

static void open_dataset(void *context, trial *run) {
    workload *work = context;
    if (run->options) {
        work->reader = h5reader_create(run->options);
        work->file = h5reader_open_file(work->reader, work->path);
        work->dataset = h5reader_open_dataset(work->file, column_names[0]);
        require(work->dataset != NULL);
    } else if (!is_limit(run->reader)) {
        work->plain_file = open_for_baseline(run->reader, work->path);
        work->plain_dataset = checked(H5Dopen2(work->plain_file, column_names[0], H5P_DEFAULT));
    } else if (work->bare == NULL) {
        prepare_bare(work);
    }
}

static void read_dataset(void *context, trial *run) {
    workload *work = context;
    if (run->options) {
        h5reader_selection *selection = select_picks(&work->wanted);
        require(h5reader_read_selection(work->dataset, selection, H5READER_FLOAT32, work->out,
                                        work->out_bytes) == H5READER_OK);
        h5reader_selection_free(selection);
    } else if (!is_limit(run->reader)) {
        plain_source from = {work->plain_dataset, table_type(&work->data), run->deadline};
        run->gave_up = !read_with(find_baseline(run->reader), &from, &work->wanted, work->out);
    } else {
        run->no_values = true;
        run->statistics.threads = is_named(run->reader, "+bare-threads") ? usable_cores() : 1;
        run_limit(work->bare, run->statistics.threads, is_named(run->reader, "+bare-hinted"));
    }
}

static void close_dataset(void *context, trial *run) {
    workload *work = context;
    if (run->options) {
        keep_statistics(run, work->file);
        h5reader_close_dataset(work->dataset);
        h5reader_close_file(work->file);
        h5reader_destroy(work->reader);
    } else if (!is_limit(run->reader)) {
        H5Dclose(work->plain_dataset);
        H5Fclose(work->plain_file);
    }
}

static bool is_right(void *context) {
    const workload *work = context;
    return memcmp(work->out, work->expected, work->out_bytes) == 0;
}

static uint64_t chunks_touched(uint64_t chunk, const picks *wanted) {
    uint64_t touched = 0;
    uint64_t next_untouched = 0;
    for (size_t place = 0; place < wanted->count; place++) {
        h5reader_range range = pick_at(wanted, place);
        uint64_t first = range.begin / chunk;
        uint64_t end = (range.end - 1) / chunk + 1;
        touched += end - (first > next_untouched ? first : next_untouched);
        next_untouched = end;
    }
    return touched;
}

static void measure(const settings *with, const table *data, picks (*pick)(const table *of)) {
    workload work = {.data = *data};
    work.data.length = scaled(with, data->length);
    char cold_name[64];
    if (with->storage == STORAGE_COLD) {
        /* Its own file: one refilled by scattered reads is cached in smaller, slower pages. */
        snprintf(cold_name, sizeof cold_name, "%s-cold", data->name);
        work.data.name = cold_name;
    }
    work.path = table_file(with, &work.data);
    work.wanted = pick(&work.data);
    work.expected = expected_values(&work.data, &work.wanted);
    work.out_bytes = picked_elements(&work.wanted) * ELEMENT_BYTES;
    work.out = allocate(work.out_bytes, 1);
    uint64_t units = data->chunk ? chunks_touched(data->chunk, &work.wanted) : work.wanted.count;
    run_contest(with, &(contest){.path = work.path,
                                 .units = units,
                                 .context = &work,
                                 .out = work.out,
                                 .out_bytes = work.out_bytes,
                                 .open = open_dataset,
                                 .read = read_dataset,
                                 .close = close_dataset,
                                 .is_right = is_right});
    free_limit(work.bare);
    free(work.out);
    free(work.expected);
    free_picks(&work.wanted);
    free(work.path);
}

bool run_one_process(const settings *with) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(with->workload, known[index].name)) {
            measure(with, known[index].data, known[index].pick);
            return true;
        }
    }
    return false;
}
