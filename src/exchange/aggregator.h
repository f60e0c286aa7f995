/* An aggregator's work for one batch: reads its domains, and replies to its clients. It knows
 * nothing of MPI, so a dry run of it gives a real run's counts. */
#ifndef H5READER_EXCHANGE_AGGREGATOR_H
#define H5READER_EXCHANGE_AGGREGATOR_H

#include "exchange/outbox.h"

typedef struct {
    wanted_read *const *reads; /* only for their datasets */
    size_t read_count;
    const domains *domains;
    const post *post; /* its rank is the aggregator's number */
    transfer setting; /* as for transfer_own */
} aggregation;

/* `*held_bytes` is the most memory it held, beyond the workspace. */
h5reader_status aggregator_serve(const aggregation *a, order_book *book, uint64_t *held_bytes);

/* For the reads of one rank: the two steps of domains.h. */
void demand_widen_all(demand *d, wanted_read *const *reads);
void demand_count_all(demand *d, wanted_read *const *reads);
h5reader_status domains_for(domains *out, const demand *d, wanted_read *const *reads,
                            const job_shape *job);

#endif
