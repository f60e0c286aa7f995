/* Columns of a table, read by every rank under its own selection. Everything is timed, from making
 * the reader to destroying it. With --plan-ranks, one process asks the planner instead. */
#include "baselines.h"
#include "contest.h"
#include "parallel.h"
#include "team.h"
#include "workloads.h"

#include <h5reader/plan.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    table data;
    picks wanted;
    char *path;
    uint32_t *out; /* column after column */
    uint32_t *expected;
    size_t out_bytes;
} workload;

static picks *deal_slabs(const table *of, size_t ranks) {
    picks *slabs = allocate(ranks, sizeof *slabs);
    for (size_t rank = 0; rank < ranks; rank++) {
        slabs[rank] = pick_range(of->length * rank / ranks, of->length * (rank + 1) / ranks);
    }
    return slabs;
}

typedef struct {
    const char *name;
    const table *data;
    picks *(*deal)(const table *of, size_t ranks);
} recipe;

static const recipe known[] = {
    {"synapses", &edge_columns, deal_synapses},
    {"gzip-synapses", &gzip_edge_columns, deal_synapses},
    {"slabs", &edge_columns, deal_slabs},
};

static uint32_t *column_out(const workload *work, size_t column) {
    return work->out + column * work->wanted.row_size;
}

static void close_datasets(h5reader_dataset *const *datasets, size_t count) {
    for (size_t column = 0; column < count; column++) {
        h5reader_close_dataset(datasets[column]);
    }
}

static void read_with_h5reader(const workload *work, trial *run) {
    size_t count = work->data.column_count;
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, run->options);
    h5reader_file *file = h5reader_open_file(reader, work->path);
    h5reader_dataset *datasets[MOST_COLUMNS];
    require(h5reader_open_datasets(file, column_names, count, datasets) == H5READER_OK);
    h5reader_selection *selection = select_picks(&work->wanted);
    h5reader_read reads[MOST_COLUMNS];
    for (size_t column = 0; column < count; column++) {
        reads[column] = (h5reader_read){.dataset = datasets[column],
                                        .selection = selection,
                                        .type = H5READER_UINT32,
                                        .out = column_out(work, column),
                                        .out_bytes = work->wanted.row_size * ELEMENT_BYTES};
    }
    require(h5reader_read_many(file, reads, count) == H5READER_OK);
    keep_statistics(run, file);
    h5reader_selection_free(selection);
    close_datasets(datasets, count);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static bool read_unions(const workload *work, const trial *run) {
    hid_t file = open_on_every_rank(run->reader, work->path);
    selected_rows rows = {0};
    size_t column = 0;
    for (; column < work->data.column_count && !is_overdue(run); column++) {
        hid_t dataset = checked(H5Dopen2(file, column_names[column], H5P_DEFAULT));
        if (column == 0) {
            rows = select_rows(dataset, &work->wanted);
        }
        read_rows(dataset, &rows, value_type(work->data.values), column_out(work, column));
        H5Dclose(dataset);
    }
    close_rows(&rows);
    H5Fclose(file);
    return column == work->data.column_count;
}

static bool read_independently(const workload *work, const trial *run) {
    hid_t file = open_for_baseline(run->reader, work->path);
    bool finished = true;
    for (size_t column = 0; column < work->data.column_count && finished; column++) {
        hid_t dataset = checked(H5Dopen2(file, column_names[column], H5P_DEFAULT));
        plain_source from = {dataset, value_type(work->data.values), run->deadline};
        finished = find_baseline(run->reader)(&from, &work->wanted, column_out(work, column));
        H5Dclose(dataset);
    }
    H5Fclose(file);
    return finished;
}

static void read_columns(void *context, trial *run) {
    if (run->options) {
        read_with_h5reader(context, run);
    } else if (is_named(run->reader, "collective") || uses_method(run->reader, "union")) {
        run->gave_up = !read_unions(context, run);
    } else {
        run->gave_up = !read_independently(context, run);
    }
}

static bool is_right(void *context) {
    const workload *work = context;
    return memcmp(work->out, work->expected, work->out_bytes) == 0;
}

static void measure(const settings *with, const recipe *made, const table *data) {
    team_start();
    size_t ranks = (size_t)team_size();
    workload work = {.data = *data, .path = table_file(with, data)};
    work.wanted = keep_hand(made->deal(data, ranks), ranks, (size_t)team_rank());
    work.expected = expected_values(data, &work.wanted);
    work.out_bytes = data->column_count * work.wanted.row_size * ELEMENT_BYTES;
    work.out = allocate(work.out_bytes, 1);
    run_contest(with, &(contest){.path = work.path,
                                 .units = work.wanted.count * data->column_count,
                                 .context = &work,
                                 .out = work.out,
                                 .out_bytes = work.out_bytes,
                                 .read = read_columns,
                                 .is_right = is_right});
    free(work.out);
    free(work.expected);
    free_picks(&work.wanted);
    free(work.path);
}

static void print_plan(const h5reader_job *job) {
    double start = now_seconds();
    h5reader_plan *plan = h5reader_plan_job(job);
    if (plan == NULL) {
        die("%s", h5reader_error_message());
    }
    printf("{\"runs\": [%.9f], \"peak_bytes\": %" PRIu64 ", \"messages_received\": %" PRIu64 ", ",
           now_seconds() - start, plan->most_memory_bytes, plan->most_messages_received);
    print_statistics(plan->total, plan->most);
    printf("}\n");
    h5reader_plan_free(plan);
}

static void predict(const settings *with, const recipe *made, const table *data) {
    size_t ranks = (size_t)with->planned_ranks;
    char *path = table_file(with, data);
    h5reader *reader = h5reader_create(NULL);
    h5reader_file *file = h5reader_open_file(reader, path);
    h5reader_dataset *datasets[MOST_COLUMNS];
    require(h5reader_open_datasets(file, column_names, data->column_count, datasets) ==
            H5READER_OK);
    picks *hands = made->deal(data, ranks);
    h5reader_selection **selections = allocate(ranks, sizeof(h5reader_selection *));
    for (size_t rank = 0; rank < ranks; rank++) {
        selections[rank] = select_picks(&hands[rank]);
        free_picks(&hands[rank]);
    }
    for (size_t index = 0; index < with->reader_count; index++) {
        print_plan(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                   .options = options_of(with->readers[index]),
                                   .rank_count = with->planned_ranks,
                                   .datasets = datasets,
                                   .dataset_count = data->column_count,
                                   .selections = (const h5reader_selection *const *)selections});
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        h5reader_selection_free(selections[rank]);
    }
    free(selections);
    free(hands);
    close_datasets(datasets, data->column_count);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    free(path);
}

bool run_many_ranks(const settings *with) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(with->workload, known[index].name)) {
            table data = *known[index].data;
            data.length = scaled(with, data.length);
            (with->planned_ranks > 0 ? predict : measure)(with, &known[index], &data);
            return true;
        }
    }
    return false;
}
