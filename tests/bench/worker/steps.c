/* A restart's metadata: opens an openPMD series, and looks up two values at every step. */
#include "contest.h"
#include "tables.h"
#include "wave.h"
#include "workloads.h"

#include <h5reader/series.h>
#include <stdlib.h>

enum { STEPS = 10000 };

typedef struct {
    double time, unit;
} step_values;

typedef struct {
    char *path;
    size_t step_count;
    step_values *values;
} workload;

static double number_at(const h5reader_series *series, int64_t step, const char *object,
                        const char *name) {
    double number = 0;
    require(h5reader_read_step_value(series, step, object, name, H5READER_FLOAT64, &number,
                                     sizeof number) == H5READER_OK);
    return number;
}

static void look_up_every_step(void *context, trial *run) {
    const workload *work = context;
    require(run->options != NULL);
    h5reader *reader = h5reader_create(run->options);
    h5reader_series *series = h5reader_open_series(reader, work->path, NULL);
    const h5reader_series_info *info = h5reader_describe_series(series);
    require(info != NULL && info->step_count == work->step_count);
    for (size_t index = 0; index < work->step_count; index++) {
        int64_t step = info->steps[index];
        work->values[index] = (step_values){number_at(series, step, ".", "time"),
                                            number_at(series, step, "meshes/E/x", "unitSI")};
    }
    h5reader_close_series(series);
    h5reader_destroy(reader);
}

static bool is_right(void *context) {
    const workload *work = context;
    for (size_t index = 0; index < work->step_count; index++) {
        step_values found = work->values[index];
        if (found.time != (double)(index * WAVE_STEP_INTERVAL) || found.unit != 1e9) {
            return false;
        }
    }
    return true;
}

static void write_file(const char *path, const void *context) {
    require(write_wave(path, context));
}

void run_steps(const settings *with) {
    /* The mesh is too large for a series to hold, as a real one would be. */
    wave_options wave = {.step_count = scaled(with, STEPS), .shape = {6, 6, 6}};
    workload work = {.path = cached_file(with, "steps", wave.step_count, write_file, &wave),
                     .step_count = wave.step_count,
                     .values = allocate(wave.step_count, sizeof(step_values))};
    run_contest(with, &(contest){.path = work.path,
                                 .units = work.step_count,
                                 .context = &work,
                                 .out = work.values,
                                 .out_bytes = work.step_count * sizeof(step_values),
                                 .read = look_up_every_step,
                                 .is_right = is_right});
    free(work.values);
    free(work.path);
}
