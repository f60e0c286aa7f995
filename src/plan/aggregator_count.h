/* The cost model behind grouping=cost. */
#ifndef H5READER_PLAN_AGGREGATOR_COUNT_H
#define H5READER_PLAN_AGGREGATOR_COUNT_H

#include "plan/policy.h"

/* A batch, summed over its ranks. */
typedef struct {
    double reads;         /* that want anything */
    double runs;          /* in one read's selections, on average */
    double wanted_bytes;  /* sent to the ranks */
    double read_bytes;    /* holes included */
    double requests;      /* the fewest that the holes allow */
    double decoded_bytes; /* of filtered chunks */
} workload;

size_t cheapest_aggregator_count(const workload *w, const job_shape *job, size_t most);

#endif
