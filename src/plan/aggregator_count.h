/* The cost model behind grouping=cost. */
#ifndef H5READER_PLAN_AGGREGATOR_COUNT_H
#define H5READER_PLAN_AGGREGATOR_COUNT_H

#include "plan/policy.h"

/* How many streams of requests a node carries at their full speed. It starts as zeros, which stand
 * for a guess from the node's ranks. */
typedef struct {
    double streams;
    double fastest_stream; /* in bytes a second */
    bool is_known;         /* more streams have been seen to slow each other down */
} node_capacity;

typedef struct {
    const option_set *settings;
    const policy *rules;
    int rank_count, node_count;
    node_capacity capacity;
} job_model;

/* Learns from the times of a batch that had so many aggregators. */
void measure_node_capacity(job_model *job, const request_times *times, size_t aggregators);

/* A rank sends the same data to no more ranks than this, once it is worth spreading down a tree. */
enum { TREE_FAN = 4 };

/* A batch, or the part of it on one track, summed over its ranks. */
typedef struct {
    double datasets;      /* that take requests of their own */
    double pieces;        /* into which one of them can be cut that still pay for their requests */
    double ranks;         /* that want anything */
    double runs;          /* in one dataset's selections, on average */
    double spans;         /* of the ranks, as multiples of the job's */
    double copies;        /* how many ranks want a wanted byte, on average */
    double sent_bytes;    /* of the elements that the ranks want */
    double wanted_bytes;  /* the same, but of chunks their whole size, once */
    double read_bytes;    /* holes included */
    double requests;      /* the fewest that the holes allow */
    double decoded_bytes; /* of filtered chunks */
} workload;

/* How many orders the aggregators would get if nobody relayed them. */
double expected_orders(const workload *w, size_t aggregators);

size_t cheapest_aggregator_count(const workload *w, const job_model *job, size_t most);

#endif
