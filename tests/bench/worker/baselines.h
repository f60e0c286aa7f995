/* The ways in which programs read a selection with plain HDF5. */
#ifndef BENCH_BASELINES_H
#define BENCH_BASELINES_H

#include "picks.h"

/* One dataset of 4-byte elements. */
typedef struct {
    hid_t dataset;
    hid_t type;
    double deadline; /* of now_seconds */
} plain_source;

/* False if it gave up at the deadline. */
typedef bool baseline(const plain_source *from, const picks *wanted, uint32_t *out);

/* "ranges", "points", "union", "blocks", or "+exact": ranges, with HDF5's buffering turned off. */
baseline *find_baseline(const char *name);

/* Opens a file with the access properties that the baseline of this name uses. */
hid_t open_for_baseline(const char *name, const char *path);

/* Sorts shuffled picks first, and puts the values back in the caller's order. */
bool read_with(baseline *read, const plain_source *from, const picks *wanted, uint32_t *out);

/* A copy of `space` that selects the picks, or H5I_INVALID_HID at the deadline. With two axes and
 * no `row_count`, the picks are whole rows. */
hid_t select_union(hid_t space, const picks *wanted, double deadline);

#endif
