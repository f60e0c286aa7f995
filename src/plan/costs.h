/* What requests cost on some storage, as fitted to the times of those that a reader has made
 * anyway.
 */
#ifndef H5READER_PLAN_COSTS_H
#define H5READER_PLAN_COSTS_H

#include "base/arithmetic.h"
#include "base/options.h"

/* Short requests tell the latency, and long ones the bandwidth. Those in between would confuse the
 * two. */
enum { SHORT_REQUESTS, LONG_REQUESTS, REQUEST_CLASSES };

/* REQUEST_CLASSES if it is neither. */
static inline size_t request_class(uint64_t bytes) {
    if (bytes < 64 * KIB) {
        return SHORT_REQUESTS;
    }
    return bytes >= 512 * KIB ? LONG_REQUESTS : REQUEST_CLASSES;
}

/* Sums, so those of several ranks can be added word by word. Zero-initialised, it has none. */
typedef struct {
    uint64_t count[REQUEST_CLASSES], bytes[REQUEST_CLASSES], nanoseconds[REQUEST_CLASSES];
} request_times;

/* Older times count for less, since data that was cold becomes cached, and servers get busy. */
void request_times_add(request_times *all, const request_times *recent);

/* A request takes `latency` seconds, plus its bytes over `bandwidth`. */
typedef struct {
    double latency, bandwidth;
    bool has_latency, has_bandwidth; /* measured or given, and not assumed */
} storage_costs;

/* The options `latency` and `bandwidth` win over the times. */
storage_costs estimate_costs(const request_times *times, const option_set *o);

/* Whether a request must have waited for a device or a server. */
static inline bool took_too_long_for_cache(uint64_t nanoseconds, uint64_t bytes) {
    return nanoseconds >= 30000 + bytes;
}

/* The hole that takes as long to read through as one more request does. */
static inline uint64_t break_even_bytes(const storage_costs *costs) {
    return (uint64_t)(costs->latency * costs->bandwidth);
}

#endif
