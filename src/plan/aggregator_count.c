#include "plan/aggregator_count.h"

#include <math.h>

/* One core's rates, rounded from the benchmark. */
#define PACKED_BYTES_A_SECOND 2e9
#define DECODED_BYTES_A_SECOND 5e8
#define SECONDS_A_MESSAGE 4e-6

/* Storage is taken to serve this many streams at full speed: on each node if it is local, and in
 * all if it is shared among fewer nodes than that. */
#define FEWEST_STREAMS 4

/* Until it has been measured, a node's link is taken to match its size. */
#define RANKS_A_STREAM 8
#define MOST_STREAMS_A_LINK 16

/* Latency is hidden behind at most this many streams for each that the link carries. */
#define MOST_WAITING_STREAMS 8

/* Streams beyond those that the storage serves get in the way of each other's read-ahead. Twice
 * as many add this part to its time. A limit that has been measured is not passed for any gain. */
#define CROWDING 0.1

static double ranks_a_node(const job_model *job) {
    return (double)job->rank_count / job->node_count;
}

static double streams_a_link(const job_model *job) {
    double streams = job->capacity.streams > 0 ? job->capacity.streams
                                               : floor(ranks_a_node(job) / RANKS_A_STREAM);
    return fmax(fmin(streams, MOST_STREAMS_A_LINK), 1);
}

/* While streams keep their speed, the next batch may try twice as many. Once they slow down, what
 * they carried together is the node's limit. */
void measure_node_capacity(job_model *job, const request_times *times, size_t aggregators) {
    node_capacity *c = &job->capacity;
    if (aggregators == 0 || times->count[LONG_REQUESTS] < 2 * aggregators) {
        return;
    }
    double used = fmax((double)aggregators / job->node_count, 1);
    double rate =
        1e9 * (double)times->bytes[LONG_REQUESTS] / (double)(times->nanoseconds[LONG_REQUESTS] + 1);
    c->fastest_stream = used == 1 ? rate : fmax(c->fastest_stream, rate);
    if (rate < 0.7 * c->fastest_stream) {
        c->streams = round(fmax(used * rate / c->fastest_stream, used / 2));
        c->is_known = true;
    } else if (!c->is_known && used >= streams_a_link(job)) {
        c->streams = 2 * streams_a_link(job);
    }
}

/* A link is full when its streams are moving bytes while others wait out the latency. */
static double useful_streams(const job_model *job, double waiting, double moving) {
    if (!job->rules->is_shared) {
        return (double)FEWEST_STREAMS * job->node_count;
    }
    double in_turn = fmin(1 + waiting / fmax(moving, 1e-9), MOST_WAITING_STREAMS);
    return fmax(round(streams_a_link(job) * in_turn) * job->node_count, FEWEST_STREAMS);
}

/* Of each group of aggregators that shares some datasets, a rank orders from no more than its span
 * reaches, or than its runs do. */
double expected_orders(const workload *w, size_t aggregators) {
    double count = (double)aggregators;
    double pieces = fmin(fmax(fmax(w->pieces, count / fmax(w->datasets, 1)), 1), count);
    return count / pieces *
           fmin(w->ranks + (pieces - 1) * w->spans, w->runs + (pieces - 1) * w->copies);
}

static double batch_seconds(const workload *w, const job_model *job, size_t count) {
    const storage_costs *costs = &job->rules->costs;
    double aggregators = (double)count;
    double requests = fmax(w->read_bytes / (double)job->rules->max_request, w->requests);
    double moving = w->read_bytes / costs->bandwidth;
    double streams = useful_streams(job, requests * costs->latency, moving);
    double storage = moving + fmax(fmax(requests, w->datasets), aggregators) * costs->latency;
    if (aggregators > streams) {
        storage *= 1 + (job->capacity.is_known ? 1 : CROWDING) * (aggregators / streams - 1);
    }
    double packed = w->wanted_bytes * fmin(TREE_FAN / w->copies, 1);
    double work = packed / PACKED_BYTES_A_SECOND + w->decoded_bytes / DECODED_BYTES_A_SECOND;
    double orders = expected_orders(w, count);
    double partners = orders / fmax(w->ranks, 1) +
                      fmin(orders / aggregators, ranks_a_node(job) + job->node_count);
    return storage / fmin(aggregators, streams) + work / aggregators +
           2 * partners * SECONDS_A_MESSAGE;
}

size_t cheapest_aggregator_count(const workload *w, const job_model *job, size_t most) {
    double worthwhile = 1 - (double)job->settings->aggregator_cutoff / 100;
    size_t count = 1;
    while (count < most && w->ranks > 0) {
        size_t doubled = smaller(2 * count, most);
        if (batch_seconds(w, job, doubled) >= worthwhile * batch_seconds(w, job, count)) {
            break;
        }
        count = doubled;
    }
    return count;
}
