/* A loop that reads a column a step, and computes for as long as that read takes. The computing is
 * a sleep, so that the result does not depend on spare cores.
 *
 * "h5reader" starts each read before it computes. "blocking" reads and then computes, "thread"
 * makes the blocking read on a thread of the program's own, and "+computing" reads nothing. */
#include "contest.h"
#include "picks.h"
#include "storage.h"
#include "team.h"
#include "workloads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A computation calls h5reader_is_done this often, and a read's time is the median of a few. */
enum { POLL_NANOSECONDS = 1000000, CALIBRATIONS = 5 };

typedef struct {
    const char *name;
    const table *data;
    bool is_collective;
} recipe;

static const recipe known[] = {{"started", &edge_columns, false},
                               {"started-gzip", &gzip_edge_columns, false},
                               {"started-synapses", &edge_columns, true}};

typedef struct {
    table data;
    bool is_collective;
    char *path;
    picks wanted;
    uint32_t *out, *expected;
    size_t out_bytes;
    uint64_t compute_nanoseconds[MOST_COLUMNS];
    h5reader *reader;
    h5reader_file *file;
    h5reader_selection *selection;
    h5reader_read reads[MOST_COLUMNS];
} workload;

static void open_steps(void *context, trial *run) {
    workload *work = context;
    const char *options = run->options != NULL ? run->options : "";
    if (work->is_collective) {
        work->reader =
            h5reader_create_mpi(MPI_COMM_WORLD, *options ? options : "backend=collective");
    } else {
        work->reader = h5reader_create(options);
    }
    work->file = h5reader_open_file(work->reader, work->path);
    work->selection = select_picks(&work->wanted);
    for (size_t step = 0; step < work->data.column_count; step++) {
        work->reads[step] =
            (h5reader_read){.dataset = h5reader_open_dataset(work->file, column_names[step]),
                            .selection = work->selection,
                            .type = H5READER_UINT32,
                            .out = work->out + step * work->wanted.row_size,
                            .out_bytes = work->wanted.row_size * ELEMENT_BYTES};
    }
}

static void close_steps(void *context, trial *run) {
    workload *work = context;
    keep_statistics(run, work->file);
    for (size_t step = 0; step < work->data.column_count; step++) {
        h5reader_close_dataset(work->reads[step].dataset);
    }
    h5reader_selection_free(work->selection);
    h5reader_close_file(work->file);
    h5reader_destroy(work->reader);
}

/* The time spent in h5reader_is_done is not counted as computing. */
static void compute(uint64_t nanoseconds, h5reader_pending *pending) {
    for (uint64_t done = 0; done < nanoseconds;) {
        uint64_t start = now_nanoseconds();
        sleep_until(start + least_of(POLL_NANOSECONDS, nanoseconds - done));
        done += now_nanoseconds() - start;
        if (pending != NULL) {
            h5reader_is_done(pending);
        }
    }
}

static void *read_blocking(void *argument) {
    const h5reader_read *read = argument;
    require(h5reader_read_many(h5reader_dataset_file(read->dataset), read, 1) == H5READER_OK);
    return NULL;
}

static void run_step(workload *work, const trial *run, size_t step) {
    h5reader_read *read = &work->reads[step];
    uint64_t computing = work->compute_nanoseconds[step];
    if (run->options != NULL) {
        h5reader_pending *pending = h5reader_start_reads(work->file, read, 1);
        compute(computing, pending);
        require(h5reader_wait(pending) == H5READER_OK);
    } else if (is_named(run->reader, "thread") && !work->is_collective) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, read_blocking, read) == 0);
        compute(computing, NULL);
        pthread_join(thread, NULL);
    } else if (is_named(run->reader, "blocking")) {
        read_blocking(read);
        compute(computing, NULL);
    } else if (is_named(run->reader, "+computing")) {
        compute(computing, NULL);
    } else {
        die("this workload has no reader named %s", run->reader);
    }
}

static void run_loop(void *context, trial *run) {
    workload *work = context;
    for (size_t step = 0; step < work->data.column_count; step++) {
        run_step(work, run, step);
    }
}

static int compare_times(const void *first, const void *second) {
    uint64_t left = *(const uint64_t *)first;
    uint64_t right = *(const uint64_t *)second;
    return (left > right) - (left < right);
}

/* Each step is timed for itself: one part of the page cache can be twice as quick as another. */
static void time_each_read(const settings *with, workload *work) {
    uint64_t taken[MOST_COLUMNS][CALIBRATIONS];
    storage_attach(work->path);
    for (int attempt = 0; attempt < CALIBRATIONS; attempt++) {
        trial run = {.reader = "blocking"};
        open_steps(work, &run);
        if (with->storage == STORAGE_SLOW) {
            storage_watch(now_seconds() + with->cap_seconds);
        }
        for (size_t step = 0; step < work->data.column_count; step++) {
            uint64_t start = now_nanoseconds();
            read_blocking(&work->reads[step]);
            taken[step][attempt] = now_nanoseconds() - start;
            team_most(&taken[step][attempt], 1);
        }
        storage_unwatch();
        close_steps(work, &run);
    }
    for (size_t step = 0; step < work->data.column_count; step++) {
        qsort(taken[step], CALIBRATIONS, sizeof **taken, compare_times);
        work->compute_nanoseconds[step] = taken[step][CALIBRATIONS / 2];
    }
}

static bool is_right(void *context) {
    const workload *work = context;
    return memcmp(work->out, work->expected, work->out_bytes) == 0;
}

static void measure(const settings *with, const recipe *made) {
    workload work = {.data = *made->data, .is_collective = made->is_collective};
    work.data.length = scaled(with, work.data.length);
    if (made->is_collective) {
        team_start_funneled();
        size_t ranks = (size_t)team_size();
        work.wanted = keep_hand(deal_synapses(&work.data, ranks), ranks, (size_t)team_rank());
    } else {
        work.wanted = pick_range(0, work.data.length);
    }
    work.path = table_file(with, &work.data);
    work.expected = expected_values(&work.data, &work.wanted);
    work.out_bytes = work.data.column_count * work.wanted.row_size * ELEMENT_BYTES;
    work.out = allocate(work.out_bytes, 1);
    time_each_read(with, &work);
    run_contest(with, &(contest){.path = work.path,
                                 .units = work.data.column_count,
                                 .context = &work,
                                 .out = work.out,
                                 .out_bytes = work.out_bytes,
                                 .open = open_steps,
                                 .read = run_loop,
                                 .close = close_steps,
                                 .is_right = is_right});
    free(work.out);
    free(work.expected);
    free_picks(&work.wanted);
    free(work.path);
}

bool run_started(const settings *with) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(with->workload, known[index].name)) {
            measure(with, &known[index]);
            return true;
        }
    }
    return false;
}
