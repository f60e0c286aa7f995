#include "base/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

uint64_t clock_nanoseconds(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (uint64_t)clock.tv_sec * 1000000000U + (uint64_t)clock.tv_nsec;
}

void meter_raise(meter *m, size_t statistic, uint64_t value) {
    uint64_t seen = atomic_load(&m->values[statistic]);
    while (seen < value && !atomic_compare_exchange_weak(&m->values[statistic], &seen, value)) {
    }
}

void meter_request(meter *m, uint64_t offset, uint64_t bytes) {
    meter_add(m, STATISTIC(requests), 1);
    meter_add(m, STATISTIC(bytes_read), bytes);
    meter_trace(m, offset, bytes);
}

void meter_trace(const meter *m, uint64_t offset, uint64_t bytes) {
    if (m->trace) {
        (void)fprintf(stderr,
                      "h5reader: trace rank=%d offset=%" PRIu64 " bytes=%" PRIu64 " file=%s\n",
                      m->rank, offset, bytes, m->path);
    }
}

void meter_read(const meter *m, uint64_t values[STATISTIC_COUNT]) {
    for (size_t i = 0; i < STATISTIC_COUNT; i++) {
        values[i] = atomic_load(&m->values[i]);
    }
}

size_t meter_switch_phase(meter *m, size_t phase) {
    static _Thread_local size_t current; /* 0, which is no time statistic, outside all phases */
    static _Thread_local uint64_t since;
    uint64_t now = clock_nanoseconds();
    size_t outer = current;
    if (outer != 0) {
        meter_add(m, outer, now - since);
    }
    current = phase;
    since = now;
    return outer;
}
