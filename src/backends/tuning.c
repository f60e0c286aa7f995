#include "backends/tuning.h"

#include <inttypes.h>
#include <stdio.h>

void log_tuning(const h5reader_file *file, tuning *t, const storage_costs *costs,
                const policy *rules) {
    uint64_t gap = rules->max_gap + 1;
    if (!file->site.settings->verbose || file->meter.rank != 0 ||
        (gap < 2 * t->logged_gap && 2 * gap > t->logged_gap)) {
        return;
    }
    t->logged_gap = gap;
    (void)fprintf(stderr,
                  "h5reader: %s: a request takes %.0f us (%s) and moves %.0f MB/s (%s), so "
                  "max_gap=%" PRIu64 " max_request=%" PRIu64 " concurrent_requests=%zu\n",
                  file->path, 1e6 * costs->latency, costs->has_latency ? "known" : "assumed",
                  1e-6 * costs->bandwidth, costs->has_bandwidth ? "known" : "assumed",
                  rules->max_gap, rules->max_request, rules->concurrent_requests);
}
