/* What the ranks of a job want of a batch, as histograms. The size of a demand depends on neither
 * the ranks, nor the datasets, nor their ranges, and two demands merge without a plan made before.
 *
 * A histogram covers a track: a line on which the units of some datasets lie. Datasets of one shape
 * share a track, row beside row. Small datasets lie on the track of the file's bytes. */
#ifndef H5READER_PLAN_DEMAND_H
#define H5READER_PLAN_DEMAND_H

#include "plan/costs.h"
#include "plan/geometry.h"

enum { MOST_TRACKS = 8, MOST_DEMAND_BINS = 1792 };

/* A dataset's unit u lies at `origin + u * spacing` of its track. */
typedef struct {
    uint32_t track;
    uint32_t turn; /* among the datasets that lie side by side there */
    uint64_t origin, spacing;
    bool is_in_file; /* its track is the file's */
} track_place;

typedef struct {
    /* These three are the same on all ranks. The file's track has one dataset of single bytes. */
    uint64_t shape; /* a hash, or 0 for the file's track */
    uint64_t datasets;
    uint64_t bytes_a_position; /* of all its datasets */

    h5reader_range bounds; /* empty if nothing is wanted */
    /* Summed over the ranks. A rank's span reaches from its first wanted position to its last. */
    uint64_t runs, spans, element_bytes, filtered_bytes;
} track_demand;

/* Plain data, of which the first demand_size bytes count. */
typedef struct {
    uint64_t track_count, bin_count;
    uint64_t ranks;                     /* that want anything */
    uint64_t least_digest, most_digest; /* equal if those seem to want the very same */
    uint64_t largest_element;
    track_demand tracks[MOST_TRACKS];
    uint64_t counts[MOST_DEMAND_BINS]; /* for each track, the bytes of wanted units by bin */
} demand;

/* A demand is made in steps: clear it, place every dataset, size its bins, and add each rank. */
void demand_clear(demand *d);

/* A place on the file's track, for a dataset that starts at or near `address`. */
track_place place_in_file(const geometry *g, uint64_t address);
uint32_t demand_file_track(demand *d);
track_place demand_place_by_shape(demand *d, const geometry *g);

void demand_size_bins(demand *d, int rank_count);
size_t demand_size(const demand *d);

/* What one rank has added so far. It starts as zeros. */
typedef struct {
    h5reader_range bounds[MOST_TRACKS];
    uint64_t digest;
} rank_demand;

void demand_add(demand *d, rank_demand *own, track_place place, const geometry *g,
                const footprint *f);
void demand_end_rank(demand *d, const rank_demand *own);

/* Both have the same tracks. */
void demand_merge(demand *d, const demand *other);

/* One track's counts. Bins are aligned to their width, so the outer two may be cut short. */
typedef struct {
    h5reader_range bounds;
    unsigned width_bits;
    size_t bins;
    const uint64_t *counts;
} histogram;

histogram histogram_of(const demand *d, size_t track);
uint64_t bin_begin(const histogram *h, size_t bin);

#endif
