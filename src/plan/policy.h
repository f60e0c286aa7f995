/* How each built-in backend trades bytes against requests. */
#ifndef H5READER_PLAN_POLICY_H
#define H5READER_PLAN_POLICY_H

#include "plan/costs.h"

#include <h5reader/backend.h>

typedef struct {
    uint64_t max_gap;            /* read through, between elements */
    uint64_t max_chunk_gap;      /* and between chunks */
    uint64_t max_request;        /* into a buffer */
    uint64_t max_chunk_request;  /* the same, for chunks */
    uint64_t max_direct_request; /* straight into the output */
    uint64_t shortened_request;  /* the least that max_request falls to, for records; or 0 */
    uint64_t block_bytes;        /* long requests are cut at its multiples */
    bool whole_blocks;           /* and all requests are widened to them */
    bool few_requests;           /* too few to spread decoding over threads by request */
    bool shares_the_file;        /* with other aggregators, whose chunks it should not read */
    uint64_t owner_read_size;    /* 0: no piece is left to its owner */
    uint64_t request_cost;       /* the bytes that could be copied in the time of a request */
    uint64_t buffer_size;
    bool is_shared;      /* the storage */
    storage_costs costs; /* for choosing the aggregators */
    size_t threads, concurrent_requests;
    bool read_ahead;
} policy;

typedef struct {
    const option_set *settings;
    const policy *rules;
    int rank_count, node_count;
} job_shape;

/* `cores` are those that this process may use. */
policy serial_policy(const option_set *o, const h5reader_site *site, size_t cores);
policy aggregating_policy(const option_set *o, const h5reader_site *site, size_t cores);
policy collective_policy(const option_set *o, const h5reader_site *site, size_t cores);

/* Makes a collective policy follow costs that have been measured since. */
void apply_costs(policy *p, const option_set *o, storage_costs costs);

/* Between serial and aggregating, as the costs suggest. */
policy tuned_policy(const option_set *o, const h5reader_site *site, size_t cores,
                    const storage_costs *costs);

#endif
