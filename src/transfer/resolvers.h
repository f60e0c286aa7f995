/* The resolvers, one for each route of a dataset. Each is a resolver_opener. */
#ifndef H5READER_TRANSFER_RESOLVERS_H
#define H5READER_TRANSFER_RESOLVERS_H

#include "transfer/work_list.h"

h5reader_status resolve_contiguous(const transfer *t, work_list *list, resolver **opened);
h5reader_status resolve_chunked(const transfer *t, work_list *list, resolver **opened);

/* Values that are in memory already, or a dataset that was never written. */
h5reader_status resolve_in_memory(const transfer *t, work_list *list, resolver **opened);

/* Variable-length strings and sequences. */
h5reader_status resolve_heap_values(const transfer *t, work_list *list, resolver **opened);

/* Virtual and joined datasets. */
h5reader_status resolve_mapped(const transfer *t, work_list *list, resolver **opened);

/* Whatever only H5Dread can read. */
h5reader_status resolve_through_hdf5(const transfer *t, work_list *list, resolver **opened);

/* A resolver that walks the blocks of its transfer. Its kind's `free` is free_planner. */
typedef struct {
    resolver base;
    block_planner planner;
} planning_resolver;

static inline bool can_read_in_place(const transfer *t) {
    return t->client_count == 1 && t->sinks[0]->takes_stored_form;
}

/* The policy's limits, within the transfer's own. */
static inline block_limits limits_for(const transfer *t, const policy *rules) {
    bool is_capped = t->longest_request > 0 && t->longest_request < rules->max_request;
    return (block_limits){.max_gap = rules->max_gap,
                          .max_request = is_capped ? t->longest_request : rules->max_request,
                          .max_direct_request = rules->max_direct_request,
                          .block_bytes = rules->block_bytes,
                          .whole_blocks = rules->whole_blocks && !is_capped,
                          .owner_read_size =
                              t->sinks[0]->leave != NULL ? rules->owner_read_size : 0};
}

static inline h5reader_status start_planner(planning_resolver *r, block_limits limits,
                                            bool in_place) {
    const transfer *t = &r->base.transfer;
    return block_planner_start(&r->planner, &t->dataset->geometry, &limits, t->footprints,
                               t->client_count, t->window, in_place);
}

static inline void free_planner(resolver *self) {
    block_planner_free(&((planning_resolver *)self)->planner);
}

#endif
