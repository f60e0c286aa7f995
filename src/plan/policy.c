#include "plan/policy.h"

#include "base/arithmetic.h"
#include "base/pool.h"

/* A hole shorter than a page cannot hold a whole one. */
#define PAGE_BYTES (4 * KIB)

/* Stays in cache between the copy in and the copy out. Both shorter and longer measure slower. */
#define CACHED_REQUEST MIB

/* A thread decodes a whole request, so a small read of chunks needs several. */
#define CHUNK_REQUEST (256 * KIB)

/* The records that one such request of each column fills stay in cache. */
#define COLUMN_REQUEST (32 * KIB)

static uint64_t or_else(uint64_t option, uint64_t automatic) {
    return option == OPTION_AUTO ? automatic : option;
}

static policy common_policy(const option_set *o, const h5reader_site *site, size_t cores) {
    return (policy){.block_bytes = site->block_bytes,
                    .request_cost = 8 * KIB, /* from the page cache */
                    .buffer_size = o->buffer_size,
                    .threads = or_else(o->threads, smaller(cores, MAX_THREADS)),
                    .read_ahead = o->read_ahead};
}

policy serial_policy(const option_set *o, const h5reader_site *site, size_t cores) {
    policy p = common_policy(o, site, cores);
    p.concurrent_requests = p.threads;
    p.max_gap = or_else(o->max_gap, PAGE_BYTES - 1);
    p.max_chunk_gap = or_else(o->max_gap, 0);
    p.max_request = clamped(or_else(o->max_request, CACHED_REQUEST), 1, p.buffer_size / p.threads);
    p.max_chunk_request = smaller(or_else(o->max_request, CHUNK_REQUEST), p.max_request);
    p.max_direct_request = or_else(o->max_request, larger(4 * MIB, p.block_bytes));
    p.shortened_request =
        site->shared ? 0 : smaller(or_else(o->max_request, COLUMN_REQUEST), p.max_request);
    return p;
}

policy aggregating_policy(const option_set *o, const h5reader_site *site, size_t cores) {
    policy p = common_policy(o, site, cores);
    uint64_t in_flight = or_else(o->threads, cores > 1 ? 4 : 1);
    p.max_gap = p.max_chunk_gap = or_else(o->max_gap, larger(4 * MIB, p.block_bytes));
    p.max_direct_request = or_else(o->max_request, larger(8 * MIB, p.block_bytes));
    p.max_request = p.max_chunk_request = smaller(p.max_direct_request, p.buffer_size);
    p.concurrent_requests =
        smaller(or_else(o->concurrent_requests, in_flight), p.buffer_size / p.max_request);
    p.whole_blocks = p.max_gap > 0 && p.max_request >= p.block_bytes;
    p.few_requests = true;
    return p;
}

/* A request that takes longer than this has waited for a device or a server. */
#define LONGEST_CACHED_LATENCY 3e-5

policy tuned_policy(const option_set *o, const h5reader_site *site, size_t cores,
                    const storage_costs *costs) {
    if (costs->latency < LONGEST_CACHED_LATENCY) {
        return serial_policy(o, site, cores);
    }
    policy p = common_policy(o, site, cores);
    /* Short requests come first, since only they show the latency. Long ones then stay moderate
     * until they have shown the bandwidth. Past that, a sixteenth of their time goes on waiting. */
    uint64_t gap =
        costs->has_latency ? clamped(break_even_bytes(costs), PAGE_BYTES, 16 * MIB) : PAGE_BYTES;
    uint64_t request =
        costs->has_bandwidth ? clamped(16 * break_even_bytes(costs), MIB, 8 * MIB) : MIB;
    /* The longer the wait, the more requests it takes to keep the line full. */
    uint64_t in_flight = cores > 1 ? smaller(4 + (uint64_t)(costs->latency / 2e-3), 16) : 1;
    p.max_gap = p.max_chunk_gap = or_else(o->max_gap, gap - 1);
    p.max_direct_request = or_else(o->max_request, larger(request, p.block_bytes));
    p.max_request = p.max_chunk_request = smaller(p.max_direct_request, p.buffer_size);
    p.concurrent_requests = smaller(or_else(o->concurrent_requests, or_else(o->threads, in_flight)),
                                    p.buffer_size / p.max_request);
    p.request_cost = (uint64_t)(costs->latency * 5e9);
    p.few_requests = true;
    return p;
}

void apply_costs(policy *p, const option_set *o, storage_costs costs) {
    uint64_t gap =
        costs.has_latency ? clamped(break_even_bytes(&costs), PAGE_BYTES, 4 * MIB) : 512 * KIB;
    p->costs = costs;
    p->max_gap = p->max_chunk_gap = or_else(o->max_gap, gap);
}

/* A quarter of the buffer holds a request; exchange/replies.h has the rest. */
policy collective_policy(const option_set *o, const h5reader_site *site, size_t cores) {
    policy p = common_policy(o, site, cores);
    p.concurrent_requests = 1;
    p.is_shared = site->shared;
    apply_costs(&p, o, estimate_costs(&(request_times){0}, o));
    /* One more block, so that a stretch of 4 MiB that starts inside one is still one request. */
    uint64_t request =
        p.block_bytes > MIB ? larger(4 * MIB, p.block_bytes) : 4 * MIB + p.block_bytes;
    p.max_request = clamped(or_else(o->max_request, request), 1, p.buffer_size / 4);
    p.max_chunk_request = p.max_request;
    p.shortened_request =
        smaller(or_else(o->max_request, larger(MIB, p.block_bytes)), p.max_request);
    p.max_direct_request = or_else(o->max_request, 64 * MIB);
    p.shares_the_file = true;
    p.owner_read_size = o->owner_read_size;
    p.few_requests = true;
    return p;
}
