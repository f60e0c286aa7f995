#include "api/statistics.h"

#include "api/metadata.h"

#include <stdio.h>

/* The caller's struct may be from an older or a newer release. */
static void hand_over(const uint64_t values[STATISTIC_COUNT], h5reader_statistics *out,
                      size_t struct_size) {
    if (out != NULL) {
        memset(out, 0, struct_size);
        memcpy(out, values, smaller(struct_size, sizeof *out));
    }
}

h5reader_status h5reader_file_statistics(const h5reader_file *file, h5reader_statistics *statistics,
                                         size_t struct_size) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    if (statistics == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`statistics` is NULL");
    }
    uint64_t values[STATISTIC_COUNT];
    meter_read(&file->meter, values);
    hand_over(values, statistics, struct_size);
    return H5READER_OK;
}

h5reader_status h5reader_job_statistics(h5reader_file *file, h5reader_statistics *least,
                                        h5reader_statistics *total, h5reader_statistics *most,
                                        size_t struct_size) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    rank_group *group = file->reader->group;
    TRY(group_agree(group, H5READER_OK, call_signature(file, "statistics", NULL)));
    h5reader_statistics *results[] = {
        [REDUCE_MIN] = least, [REDUCE_SUM] = total, [REDUCE_MAX] = most};
    for (size_t how = 0; how < LENGTH_OF(results); how++) {
        uint64_t values[STATISTIC_COUNT];
        meter_read(&file->meter, values);
        TRY(group_reduce(group, (reduction)how, values, STATISTIC_COUNT));
        hand_over(values, results[how], struct_size);
    }
    return H5READER_OK;
}

const char *h5reader_independent_reason(const h5reader_file *file) {
    return file != NULL ? atomic_load(&file->independent_reason) : NULL;
}

void log_timing(h5reader_file *file) {
    static const char *const phases[] = {"plan", "I/O", "decode", "exchange"};
    union {
        h5reader_statistics named;
        uint64_t values[STATISTIC_COUNT];
    } least = {0}, total = {0}, most = {0};
    failure earlier = *last_failure();
    h5reader_status status =
        h5reader_job_statistics(file, &least.named, &total.named, &most.named, sizeof least.named);
    *last_failure() = earlier;
    int ranks = group_size(file->reader->group);
    for (size_t i = 0; status == H5READER_OK && file->meter.rank == 0 && i < LENGTH_OF(phases);
         i++) {
        size_t phase = STATISTIC(plan_nanoseconds) + i;
        (void)fprintf(
            stderr, "h5reader: timing %-8s min=%.6f mean=%.6f max=%.6f seconds ranks=%d file=%s\n",
            phases[i], 1e-9 * (double)least.values[phase],
            1e-9 * (double)total.values[phase] / ranks, 1e-9 * (double)most.values[phase], ranks,
            file->path);
    }
}
