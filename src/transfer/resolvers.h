/* The resolvers of the plain layouts. Each is a resolver_opener. */
#ifndef H5READER_TRANSFER_RESOLVERS_H
#define H5READER_TRANSFER_RESOLVERS_H

#include "transfer/work_list.h"

h5reader_status resolve_contiguous(const transfer *t, work_list *list, resolver **opened);
h5reader_status resolve_chunked(const transfer *t, work_list *list, resolver **opened);

/* Values that are in memory already, or a dataset that was never written. */
h5reader_status resolve_in_memory(const transfer *t, work_list *list, resolver **opened);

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

static inline h5reader_status start_planner(planning_resolver *r, policy rules, bool in_place) {
    const transfer *t = &r->base.transfer;
    rules.owner_read_size = t->sinks[0]->leave != NULL ? rules.owner_read_size : 0;
    return block_planner_start(&r->planner, &t->dataset->geometry, &rules, t->footprints,
                               t->client_count, t->window, in_place);
}

static inline void free_planner(resolver *self) {
    block_planner_free(&((planning_resolver *)self)->planner);
}

#endif
