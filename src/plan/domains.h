/* Chooses the aggregators of a batch, and cuts each track into their file domains. All ranks do
 * this from the same summed demand. */
#ifndef H5READER_PLAN_DOMAINS_H
#define H5READER_PLAN_DOMAINS_H

#include "plan/aggregator_count.h"
#include "plan/demand.h"

/* Each dataset of the track is cut into `pieces`, which go to neighbouring aggregators. Where that
 * leaves aggregators over, its datasets are dealt to several such groups, from `first` on. */
typedef struct {
    size_t first, pieces, groups, datasets;
    uint64_t *edges; /* one more than the pieces */
} track_domains;

typedef struct {
    workload work;
    size_t count;    /* aggregators */
    size_t occupied; /* of those, about how many have anything to do */
    uint64_t block_bytes;
    track_domains tracks[MOST_TRACKS];
} domains;

/* It has `work` and `count` after a failure too, and must be freed. */
h5reader_status domains_create(domains *out, const demand *d, const job_model *job);
void domains_free(domains *d);

/* The units of a dataset that a run of aggregators reads. */
h5reader_range domain_of(const domains *d, track_place place, const geometry *g,
                         h5reader_range aggregators);
size_t domain_owner(const domains *d, track_place place, const geometry *g, uint64_t unit);

#endif
