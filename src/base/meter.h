/* A file's statistics, timing and trace. Any thread may add to them. */
#ifndef H5READER_BASE_METER_H
#define H5READER_BASE_METER_H

#include <h5reader.h>

#include <stdatomic.h>

enum { STATISTIC_COUNT = sizeof(h5reader_statistics) / sizeof(uint64_t) };

#define STATISTIC(member) (offsetof(h5reader_statistics, member) / sizeof(uint64_t))

typedef struct {
    _Atomic uint64_t values[STATISTIC_COUNT];
    bool timing, trace;
    int rank;
    const char *path;
} meter;

static inline void meter_add(meter *m, size_t statistic, uint64_t amount) {
    if (amount > 0) {
        atomic_fetch_add_explicit(&m->values[statistic], amount, memory_order_relaxed);
    }
}

/* A monotonic clock. */
uint64_t clock_nanoseconds(void);

void meter_raise(meter *m, size_t statistic, uint64_t value);
void meter_request(meter *m, uint64_t offset, uint64_t bytes);

/* The same without the counts, for a caller that adds those itself. */
void meter_trace(const meter *m, uint64_t offset, uint64_t bytes);

void meter_read(const meter *m, uint64_t values[STATISTIC_COUNT]);

/* Charges this thread's time to one statistic until meter_leave. Phases nest, and an inner one's
 * time is not charged to the outer. */
size_t meter_switch_phase(meter *m, size_t phase);

static inline size_t meter_enter(meter *m, size_t phase) {
    return m->timing ? meter_switch_phase(m, phase) : 0;
}

static inline void meter_leave(meter *m, size_t outer_phase) {
    (void)meter_enter(m, outer_phase);
}

#endif
