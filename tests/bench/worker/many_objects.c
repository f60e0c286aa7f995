/* Times the workloads of small_objects.h, from opening the first file to closing the last. A name
 * may end in "-in-step", where h5reader uses no view, or in "-alone", for one process. */
#include "small_objects.h"
#include "storage.h"
#include "team.h"
#include "workloads.h"

#include <stdlib.h>
#include <string.h>

static void make_reader(void *context, trial *run) {
    small_job *job = context;
    if (run->options != NULL) {
        job->reader = team_size() > 1 ? h5reader_create_mpi(MPI_COMM_WORLD, run->options)
                                      : h5reader_create(run->options);
    }
    /* The contest empties the cache of the first file. */
    for (size_t index = 1; job->is_cold && index < job->path_count; index++) {
        storage_empty_cache(job->paths[index]);
    }
}

static void read_objects(void *context, trial *run) {
    const small_job *job = context;
    if (run->options != NULL) {
        job->kind->read_with_h5reader(job, run);
    } else {
        job->kind->read_with_hdf5(job, run->reader);
    }
}

static void destroy_reader(void *context, trial *run) {
    (void)run;
    small_job *job = context;
    h5reader_destroy(job->reader);
    job->reader = NULL;
}

static bool is_right(void *context) {
    const small_job *job = context;
    return memcmp(job->out, job->expected, job->value_count * sizeof *job->out) == 0;
}

static void measure(const settings *with, const small_objects *kind, const char *ending) {
    if (!is_named(ending, "-alone")) {
        team_start();
    }
    small_job job = {.kind = kind,
                     .count = scaled(with, kind->count),
                     .uses_view = is_named(ending, ""),
                     .is_cold = with->storage == STORAGE_COLD};
    kind->prepare(with, &job);
    job.out = allocate(job.value_count, sizeof *job.out);
    run_contest(with, &(contest){.path = job.paths[0],
                                 .units = job.count,
                                 .context = &job,
                                 .out = job.out,
                                 .out_bytes = job.value_count * sizeof *job.out,
                                 .open = make_reader,
                                 .read = read_objects,
                                 .close = destroy_reader,
                                 .is_right = is_right});
    for (size_t index = 0; index < job.path_count; index++) {
        free(job.paths[index]);
    }
    free(job.paths);
    free(job.expected);
    free(job.out);
}

bool run_many_objects(const settings *with) {
    const small_objects *known[] = {&attribute_objects, &zone_objects, &file_objects};
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        const char *ending = after_prefix(with->workload, known[index]->name);
        if (ending && (!*ending || is_named(ending, "-in-step") || is_named(ending, "-alone"))) {
            measure(with, known[index], ending);
            return true;
        }
    }
    return false;
}
