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

/* A baseline is named METHOD or METHOD:TUNING. The methods are "ranges", "points", "union" and
 * "blocks". The tuning "unbuffered" turns off HDF5's sieve buffer and chunk cache, and "cache"
 * gives it a chunk cache that holds the whole dataset. */
bool uses_method(const char *reader, const char *method);
baseline *find_baseline(const char *reader);
hid_t open_for_baseline(const char *reader, const char *path);

/* Sorts shuffled picks first, and puts the values back in the caller's order. */
bool read_with(baseline *read, const plain_source *from, const picks *wanted, uint32_t *out);

/* A copy of `space` that selects the picks, or H5I_INVALID_HID at the deadline. With two axes and
 * no `row_count`, the picks are whole rows. */
hid_t select_union(hid_t space, const picks *wanted, double deadline);

/* The union of two selections, which it closes. */
hid_t join_and_close(hid_t left, hid_t right);

#endif
