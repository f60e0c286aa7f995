#include "plan/aggregator_count.h"

/* One core's rates, rounded from the benchmark. */
#define PACKED_BYTES_A_SECOND 2e9
#define DECODED_BYTES_A_SECOND 5e8
#define SECONDS_A_MESSAGE 4e-6

/* Storage is taken to serve this many streams at full speed: on each node if it is local, and in
 * all if it is shared among fewer nodes than that. */
#define FEWEST_STREAMS 4
#define MOST_STREAMS_A_NODE 8

/* Streams beyond those that shared storage serves get in the way of each other's read-ahead. Twice
 * as many add this part to its time. */
#define CROWDING 0.1

static double least(double a, double b) {
    return a < b ? a : b;
}

static double greatest(double a, double b) {
    return a > b ? a : b;
}

/* A node's link is full when one stream is moving bytes while the others wait out the latency. */
static double useful_streams(const job_shape *job, double waiting, double moving) {
    if (!job->rules->is_shared) {
        return (double)FEWEST_STREAMS * job->node_count;
    }
    double on_a_node = (int)least(1.5 + waiting / greatest(moving, 1e-9), MOST_STREAMS_A_NODE);
    return greatest(on_a_node * job->node_count, FEWEST_STREAMS);
}

static double batch_seconds(const workload *w, const job_shape *job, size_t count) {
    const storage_costs *costs = &job->rules->costs;
    double aggregators = (double)count;
    double ranks = job->rank_count;
    double requests = greatest(w->read_bytes / (double)job->rules->max_request, w->requests);
    double moving = w->read_bytes / costs->bandwidth;
    double streams = useful_streams(job, requests * costs->latency, moving);
    double storage = moving + greatest(requests, w->reads * aggregators) * costs->latency;
    if (job->rules->is_shared && aggregators > streams) {
        storage *= 1 + CROWDING * (aggregators / streams - 1);
    }
    double work =
        w->wanted_bytes / PACKED_BYTES_A_SECOND + w->decoded_bytes / DECODED_BYTES_A_SECOND;
    double partners = least(aggregators, w->runs / ranks) + least(ranks, w->runs / aggregators);
    return storage / least(aggregators, streams) + work / aggregators +
           2 * partners * SECONDS_A_MESSAGE;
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
