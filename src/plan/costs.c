#include "plan/costs.h"

/* Until requests have been timed: a file server on a fast network. */
#define ASSUMED_LATENCY 5e-4
#define ASSUMED_BANDWIDTH 1e9

/* One or two requests may have been unlucky. */
static const uint64_t fewest_counted[] = {[SHORT_REQUESTS] = 8, [LONG_REQUESTS] = 2};
static const uint64_t most_remembered[] = {[SHORT_REQUESTS] = 256, [LONG_REQUESTS] = 32};

void request_times_add(request_times *all, const request_times *recent) {
    for (size_t kind = 0; kind < REQUEST_CLASSES; kind++) {
        if (recent->count[kind] > 0 && all->count[kind] > most_remembered[kind]) {
            double kept = (double)most_remembered[kind] / (double)all->count[kind];
            all->count[kind] = most_remembered[kind];
            all->bytes[kind] = (uint64_t)((double)all->bytes[kind] * kept);
            all->nanoseconds[kind] = (uint64_t)((double)all->nanoseconds[kind] * kept);
        }
        all->count[kind] += recent->count[kind];
        all->bytes[kind] += recent->bytes[kind];
        all->nanoseconds[kind] += recent->nanoseconds[kind];
    }
}

/* What is left of a class's time once the other cost is taken off. Noise could make that negative,
 * so it is at least a quarter. */
static double seconds_beyond(const request_times *times, size_t kind, double other_seconds) {
    double seconds = 1e-9 * (double)(times->nanoseconds[kind] + 1);
    return seconds - other_seconds > seconds / 4 ? seconds - other_seconds : seconds / 4;
}

storage_costs estimate_costs(const request_times *times, const option_set *o) {
    bool given_latency = o->latency != OPTION_AUTO;
    bool given_bandwidth = o->bandwidth != OPTION_AUTO;
    bool fits_latency =
        !given_latency && times->count[SHORT_REQUESTS] >= fewest_counted[SHORT_REQUESTS];
    bool fits_bandwidth =
        !given_bandwidth && times->count[LONG_REQUESTS] >= fewest_counted[LONG_REQUESTS];
    storage_costs c = {given_latency ? 1e-6 * (double)o->latency : ASSUMED_LATENCY,
                       given_bandwidth ? (double)o->bandwidth : ASSUMED_BANDWIDTH,
                       given_latency || fits_latency, given_bandwidth || fits_bandwidth};
    /* Each depends a little on the other, so a few turns settle both. */
    for (int turn = 0; turn < 3; turn++) {
        if (fits_latency) {
            double transfer = (double)times->bytes[SHORT_REQUESTS] / c.bandwidth;
            c.latency = seconds_beyond(times, SHORT_REQUESTS, transfer) /
                        (double)times->count[SHORT_REQUESTS];
        }
        if (fits_bandwidth) {
            double waiting = (double)times->count[LONG_REQUESTS] * c.latency;
            c.bandwidth =
                (double)times->bytes[LONG_REQUESTS] / seconds_beyond(times, LONG_REQUESTS, waiting);
        }
    }
    return c;
}
