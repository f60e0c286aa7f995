#include "plan/policy.h"

#include "base/threads.h"

/* A hole shorter than a page cannot hold a whole one. */
#define PAGE_BYTES (4 * KIB)

/* Stays in cache between the copy in and the copy out. Both shorter and longer measure slower. */
#define CACHED_REQUEST MIB

/* Threads that fetch side by side finish a small read of chunks sooner. */
#define CHUNK_REQUEST (256 * KIB)

/* The records that one such request of each column fills stay in cache. */
#define COLUMN_REQUEST (32 * KIB)

/* What a kind of policy chooses where no option is set. */
typedef struct {
    uint64_t gap, chunk_gap;
    uint64_t request, chunk_request, direct_request, column_request;
    uint64_t in_flight;
} preferences;

static uint64_t or_else(uint64_t option, uint64_t automatic) {
    return option == OPTION_AUTO ? automatic : option;
}

static preferences for_page_cache(const policy *p) {
    return (preferences){.gap = PAGE_BYTES - 1,
                         .request = CACHED_REQUEST,
                         .chunk_request = CHUNK_REQUEST,
                         .direct_request = larger(4 * MIB, p->block_bytes),
                         .column_request = p->is_shared ? 0 : COLUMN_REQUEST,
                         .in_flight = p->threads};
}

static preferences for_fewest_requests(const policy *p, size_t cores) {
    uint64_t gap = larger(4 * MIB, p->block_bytes);
    uint64_t request = larger(8 * MIB, p->block_bytes);
    return (preferences){gap, gap, request, request, request, 0, cores > 1 ? 4 : 1};
}

/* Short requests come first, since only they show the latency. Long ones then stay moderate until
 * they have shown the bandwidth. Past that, a sixteenth of their time goes on waiting. */
static preferences for_costs(const policy *p, size_t cores) {
    const storage_costs *c = &p->costs;
    uint64_t gap = c->has_latency ? clamped(break_even_bytes(c), PAGE_BYTES, 16 * MIB) : PAGE_BYTES;
    uint64_t request = larger(
        c->has_bandwidth ? clamped(16 * break_even_bytes(c), MIB, 8 * MIB) : MIB, p->block_bytes);
    /* The longer the wait, the more requests it takes to keep the line full. */
    uint64_t in_flight = cores > 1 ? smaller(4 + (uint64_t)(c->latency / 2e-3), 16) : 1;
    return (preferences){gap - 1, gap - 1, request, request, request, 0, in_flight};
}

static preferences for_aggregator(const policy *p) {
    uint64_t gap = p->costs.has_latency ? clamped(break_even_bytes(&p->costs), PAGE_BYTES, 4 * MIB)
                                        : 512 * KIB;
    /* One more block, so that a stretch of 4 MiB that starts inside one is still one request. */
    uint64_t request =
        p->block_bytes > MIB ? larger(4 * MIB, p->block_bytes) : 4 * MIB + p->block_bytes;
    return (preferences){gap, gap, request, request, 64 * MIB, larger(MIB, p->block_bytes), 1};
}

/* The requests in flight must fit `room`. Where an option sets their number they get shorter, and
 * so they do from the page cache. Otherwise fewer are in flight. */
static void apply_options(policy *p, const option_set *o, preferences chosen, uint64_t room) {
    size_t in_flight = or_else(o->concurrent_requests, chosen.in_flight);
    bool keeps_number = o->concurrent_requests != OPTION_AUTO || p->has_cheap_requests;
    p->max_request =
        clamped(or_else(o->max_request, chosen.request), 1, keeps_number ? room / in_flight : room);
    p->concurrent_requests =
        keeps_number ? in_flight : clamped(room / p->max_request, 1, in_flight);
    p->max_gap = or_else(o->max_gap, chosen.gap);
    p->max_chunk_gap = or_else(o->max_gap, chosen.chunk_gap);
    p->max_chunk_request = smaller(or_else(o->max_request, chosen.chunk_request), p->max_request);
    p->max_direct_request = or_else(o->max_request, chosen.direct_request);
    if (chosen.column_request > 0) {
        p->least_column_request =
            smaller(or_else(o->max_request, chosen.column_request), p->max_request);
    }
}

policy make_policy(policy_kind kind, const option_set *o, const h5reader_site *site, size_t cores,
                   const storage_costs *costs) {
    static const request_times none;
    policy p = {.block_bytes = site->block_bytes,
                .request_cost = 8 * KIB, /* from the page cache */
                .buffer_size = o->buffer_size,
                .is_shared = site->shared,
                .costs = costs != NULL ? *costs : estimate_costs(&none, o),
                .threads = or_else(o->threads, smaller(cores, MAX_THREADS)),
                .read_ahead = o->read_ahead};
    bool is_cached = !took_too_long_for_cache((uint64_t)(1e9 * p.costs.latency), 0);
    if (kind == POLICY_SERIAL || (kind == POLICY_TUNED && is_cached)) {
        p.has_cheap_requests = true;
        apply_options(&p, o, for_page_cache(&p), p.buffer_size);
    } else if (kind == POLICY_COLLECTIVE) {
        /* A quarter of the buffer holds the requests, and the replies have the rest. One request of
         * each column should fit the messages that are being filled. */
        apply_options(&p, o, for_aggregator(&p), p.buffer_size / 4);
        p.columns_request = p.buffer_size / 4;
        p.shares_the_file = true;
        /* A rank that reads for itself must open the file, which a large job should spare servers.
         */
        bool is_scaled = site->shared && !o->is_owner_read_size_set;
        p.owner_read_size =
            o->owner_read_size * (is_scaled ? clamped((uint64_t)site->rank_count / 64, 1, 16) : 1);
    } else {
        bool is_tuned = kind == POLICY_TUNED;
        preferences chosen = is_tuned ? for_costs(&p, cores) : for_fewest_requests(&p, cores);
        chosen.in_flight = or_else(o->threads, chosen.in_flight);
        apply_options(&p, o, chosen, p.buffer_size);
        p.request_cost = is_tuned ? (uint64_t)(p.costs.latency * 5e9) : p.request_cost;
        p.whole_blocks = !is_tuned && p.max_gap > 0 && p.max_request >= p.block_bytes;
    }
    return p;
}
