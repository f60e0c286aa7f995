/* How each built-in backend trades bytes against requests. */
#ifndef H5READER_PLAN_POLICY_H
#define H5READER_PLAN_POLICY_H

#include "plan/costs.h"

#include <h5reader/backend.h>

/* How a dataset's wanted units are joined into blocks. A resolver may tighten its own copy. */
typedef struct {
    uint64_t max_gap;            /* read through, between elements */
    uint64_t max_request;        /* into a buffer */
    uint64_t max_direct_request; /* straight into the output */
    uint64_t block_bytes;        /* long requests are cut at its multiples */
    bool whole_blocks;           /* and all requests are widened to them */
    uint64_t owner_read_size;    /* 0: no piece is left to its owner */
} block_limits;

/* Only make_policy fills one, and nothing changes it afterwards. */
typedef struct {
    uint64_t max_gap, max_request, max_direct_request, block_bytes, owner_read_size; /* as above */
    bool whole_blocks;
    uint64_t max_chunk_gap, max_chunk_request;
    /* Columns that fill the same records go in step, unless the least is 0. They then share the
     * second among their requests. */
    uint64_t least_column_request, columns_request;
    bool has_cheap_requests; /* so that a codec may fetch single blocks of a chunk */
    bool shares_the_file;    /* with other aggregators, whose data it should not read */
    uint64_t request_cost;   /* the bytes that could be copied in the time of a request */
    uint64_t buffer_size;
    bool is_shared; /* the storage */
    storage_costs costs;
    size_t threads, concurrent_requests;
    bool read_ahead;
} policy;

typedef enum {
    POLICY_SERIAL,
    POLICY_AGGREGATING,
    POLICY_TUNED, /* between those two, as the costs suggest */
    POLICY_COLLECTIVE
} policy_kind;

/* `cores` are those that this process may use. Without `costs`, they are the options' or else
 * assumed. An option that is set wins over all that the kind would choose. */
policy make_policy(policy_kind kind, const option_set *o, const h5reader_site *site, size_t cores,
                   const storage_costs *costs);

#endif
