/* One dataset, read by one process. Each run opens it afresh, outside the timing, so that none
 * profits from what an earlier one left in HDF5's caches. */
#include "baselines.h"
#include "codecs.h"
#include "direct_chunks.h"
#include "limit.h"
#include "opened.h"
#include "workloads.h"

#include <math.h>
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
    direct_chunks *direct;
    bool reads_twice;
    opened_dataset opened;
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

static picks pick_report(const table *of) {
    picks chosen = keep_hand(deal_blocks(of->length, REPORT_BLOCK, 50, 1), 1, 0);
    chosen.row_count = of->row_count / REPORT_ROW_STEP;
    chosen.row_step = REPORT_ROW_STEP;
    return chosen;
}

static const table floats = {"floats", VALUES_UNIFORM_FLOATS, 1, 0, 64000000, 0, NULL};
static const table gzip = {"gzip", VALUES_NORMAL_FLOATS, 1, 0, 16000000, 16384, "gzip"};
static const table report = {"report", VALUES_UNIFORM_FLOATS, 1, 500, 100000, 0, NULL};
static const table small_chunks = {
    "small-chunks", VALUES_UNIFORM_FLOATS, 1, 0, 100000000, 1000, NULL};

typedef struct {
    const char *name;
    const table *data;
    picks (*pick)(const table *of);
    const char *codec; /* in place of the table's */
    bool reads_twice;  /* and only the second read is timed */
} recipe;

static const recipe known[] = {
    {"whole", &floats, .pick = pick_whole},
    {"scatter", &floats, .pick = pick_scatter},
    {"sparse", &floats, .pick = pick_sparse},
    {"cells", &floats, .pick = pick_cells},
    {"shuffled", &floats, .pick = pick_shuffled},
    {"gzip-whole", &gzip, .pick = pick_whole},
    {"gzip-scatter", &gzip, .pick = pick_scatter},
    {"zstd-whole", &gzip, pick_whole, .codec = "zstd"},
    {"zstd-scatter", &gzip, pick_scatter, .codec = "zstd"},
    {"lz4-whole", &gzip, pick_whole, .codec = "lz4"},
    {"lz4-scatter", &gzip, pick_scatter, .codec = "lz4"},
    {"lzf-whole", &gzip, pick_whole, .codec = "lzf"},
    {"lzf-scatter", &gzip, pick_scatter, .codec = "lzf"},
    {"blosc-whole", &gzip, pick_whole, .codec = "blosc"},
    {"blosc-scatter", &gzip, pick_scatter, .codec = "blosc"},
    {"report", &report, .pick = pick_report},
    {"small-chunks", &small_chunks, .pick = pick_cells},
    {"small-chunks-again", &small_chunks, pick_cells, .reads_twice = true},
};

static void prepare_bare(workload *work) {
    picks ascending = work->wanted.shuffled ? pick_scatter(&work->data) : work->wanted;
    work->bare = prepare_limit(work->path, &work->data, &ascending, work->out);
    if (work->wanted.shuffled) {
        free_picks(&ascending);
    }
}

static void read_dataset(void *context, trial *run) {
    workload *work = context;
    if (run->options) {
        h5reader_selection *selection = select_picks(&work->wanted);
        require(h5reader_read_selection(work->opened.dataset, selection, H5READER_FLOAT32,
                                        work->out, work->out_bytes) == H5READER_OK);
        h5reader_selection_free(selection);
    } else if (is_limit(run->reader)) {
        run->statistics.threads = run_limit(work->bare, run->reader);
    } else if (is_named(run->reader, "direct")) {
        run->statistics.threads = read_direct_chunks(work->direct, &work->wanted, work->out);
    } else {
        plain_source from = {work->opened.plain_dataset, value_type(work->data.values),
                             run->deadline};
        run->gave_up = !read_with(find_baseline(run->reader), &from, &work->wanted, work->out);
    }
}

static void begin_run(void *context, trial *run) {
    workload *work = context;
    work->opened = open_for_run(work->path, run);
    if (is_limit(run->reader) && work->bare == NULL) {
        prepare_bare(work);
    } else if (is_named(run->reader, "direct") && work->direct == NULL) {
        work->direct = find_direct_chunks(work->path, work->opened.plain_dataset, work->data.codec);
    }
    if (work->reads_twice) {
        run->deadline = INFINITY;
        read_dataset(work, run);
        memset(work->out, 0, work->out_bytes);
    }
}

static void end_run(void *context, trial *run) {
    const workload *work = context;
    close_after_run(&work->opened, run);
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

static void measure(const settings *with, const recipe *made) {
    const table *data = made->data;
    workload work = {.data = *data, .reads_twice = made->reads_twice};
    if (made->codec) {
        work.data.name = work.data.codec = made->codec;
        register_codec(made->codec);
    }
    work.data.length = scaled(with, data->length);
    char cold_name[64];
    if (with->storage == STORAGE_COLD && with->copies == NULL) {
        /* Its own file: one refilled by scattered reads is cached in smaller, slower pages. */
        snprintf(cold_name, sizeof cold_name, "%s-cold", work.data.name);
        work.data.name = cold_name;
    }
    work.path = table_file(with, &work.data);
    work.wanted = made->pick(&work.data);
    work.expected = expected_values(&work.data, &work.wanted);
    work.out_bytes = picked_elements(&work.wanted) * ELEMENT_BYTES;
    work.out = allocate(work.out_bytes, 1);
    uint64_t units = data->chunk ? chunks_touched(data->chunk, &work.wanted) : work.wanted.count;
    run_contest(with, &(contest){.path = work.path,
                                 .units = units,
                                 .context = &work,
                                 .out = work.out,
                                 .out_bytes = work.out_bytes,
                                 .open = begin_run,
                                 .read = read_dataset,
                                 .close = end_run,
                                 .is_right = is_right});
    free_direct_chunks(work.direct);
    free_limit(work.bare);
    free(work.out);
    free(work.expected);
    free_picks(&work.wanted);
    free(work.path);
}

bool run_one_process(const settings *with) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(with->workload, known[index].name)) {
            measure(with, &known[index]);
            return true;
        }
    }
    return false;
}
