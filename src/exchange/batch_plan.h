/* What all ranks know alike of a collective batch, once they have summed their demand. */
#ifndef H5READER_EXCHANGE_BATCH_PLAN_H
#define H5READER_EXCHANGE_BATCH_PLAN_H

#include "plan/domains.h"
#include "ranks/group.h"
#include "transfer/transfer.h"

typedef struct {
    job_model job;
    const node_layout *nodes;
    /* The ranks name different datasets. Orders then describe theirs, instead of numbering them. */
    bool is_uneven;
    /* False for the planner, whose replies say which values they would hold, and leave them out. */
    bool carries_values;
    uint64_t largest_element;
    domains domains;
} batch_plan;

/* The bytes that one element takes in a reply. */
static inline size_t carried_bytes(const batch_plan *plan, const value_type *type) {
    return plan->carries_values ? type->bytes : 0;
}

/* A read as the exchange sees it: a rank's own, or one that a relay makes for others. */
typedef struct {
    transfer transfer;
    const h5reader_selection *const *selections; /* one a client */
    track_place place;
    uint64_t key;  /* its number in the batch or, if that is uneven, its place in the file */
    bool is_local; /* no aggregator can help with it */
} placed_read;

/* The place of a dataset of an uneven batch. */
track_place place_of_dataset(const stored_dataset *d);

/* Starts a demand with the tracks for this rank's reads, which have their first two members set. */
void place_reads(const batch_plan *plan, placed_read *reads, size_t count, demand *d);

/* Adds one rank's reads. */
void add_reads(demand *d, const placed_read *reads, size_t count);

/* Fills in the rest of the plan. Free its domains after a failure too. */
h5reader_status complete_plan(batch_plan *plan, const demand *d);

#endif
