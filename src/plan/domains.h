/* Chooses the aggregators of a batch, and cuts each dataset into their file domains. All ranks do
 * this from the same summed demand, whose size does not depend on the ranks or their ranges. */
#ifndef H5READER_PLAN_DOMAINS_H
#define H5READER_PLAN_DOMAINS_H

#include "plan/geometry.h"
#include "plan/policy.h"

/* What the ranks want of each read of a batch. Each array is reduced over the ranks in one call. */
typedef struct {
    size_t read_count, bin_count;
    uint64_t *bounds; /* by maximum. For each read: INT64_MAX less its first unit, and its end */
    uint64_t *counts; /* by sum. For each read, wanted units by bin; last, the selections' runs */
    size_t bounds_length, counts_length;
} demand;

/* Free it after a failure too. */
h5reader_status demand_create(demand *d, size_t read_count);
void demand_free(demand *d);

/* First widen the bounds by every footprint, then count every footprint. */
void demand_widen(demand *d, size_t read, const footprint *f);
void demand_count(demand *d, size_t read, const footprint *f);

typedef struct {
    size_t count;        /* aggregators; domain i of every read belongs to aggregator i */
    size_t occupied;     /* of those, the ones with anything to do */
    bool fit_one_buffer; /* all that the job wants of the batch */
    uint64_t *edges;     /* count + 1 for each read */
} domains;

h5reader_status domains_create(domains *out, const demand *d, const geometry *const *datasets,
                               const job_shape *job);
void domains_free(domains *d);

static inline h5reader_range domain_of(const domains *d, size_t read, size_t aggregator) {
    const uint64_t *edges = d->edges + read * (d->count + 1);
    return (h5reader_range){edges[aggregator], edges[aggregator + 1]};
}

static inline size_t domain_owner(const domains *d, size_t read, uint64_t unit) {
    return count_up_to(d->edges + read * (d->count + 1), d->count, unit) - 1;
}

#endif
