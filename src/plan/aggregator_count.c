#include "plan/aggregator_count.h"

/* One core's rates, rounded from the benchmark. */
#define PACKED_BYTES_A_SECOND 2e9
#define DECODED_BYTES_A_SECOND 5e8
#define SECONDS_A_MESSAGE 4e-6

/* Storage, as the benchmark models it. Assumed, not measured. */
#define SECONDS_A_REQUEST 5e-4
#define STREAM_BYTES_A_SECOND 1e9
#define STREAMS_A_NODE 4

static double least(double a, double b) {
    return a < b ? a : b;
}

static double batch_seconds(const workload *w, const job_shape *job, size_t count) {
    double aggregators = (double)count;
    double ranks = job->rank_count;
    double fewest_requests = w->read_bytes / (double)job->rules->max_request;
    double one_a_domain = w->reads * aggregators;
    double requests = fewest_requests > one_a_domain ? fewest_requests : one_a_domain;
    double streams = least(aggregators, (double)STREAMS_A_NODE * job->node_count);
    double storage = w->read_bytes / STREAM_BYTES_A_SECOND + requests * SECONDS_A_REQUEST;
    double work =
        w->wanted_bytes / PACKED_BYTES_A_SECOND + w->decoded_bytes / DECODED_BYTES_A_SECOND;
    double partners = least(aggregators, w->runs / ranks) + least(ranks, w->runs / aggregators);
    return storage / streams + work / aggregators + 2 * partners * SECONDS_A_MESSAGE;
}

size_t cheapest_aggregator_count(const workload *w, const job_shape *job, size_t most) {
    double worthwhile = 1 - (double)job->settings->aggregator_cutoff / 100;
    size_t count = 1;
    while (count < most) {
        size_t doubled = smaller(2 * count, most);
        if (batch_seconds(w, job, doubled) >= worthwhile * batch_seconds(w, job, count)) {
            break;
        }
        count = doubled;
    }
    return count;
}
