/* Growing lists of runs of rows, and sets of node ids. */
#ifndef H5READER_SONATA_RUNS_H
#define H5READER_SONATA_RUNS_H

#include "sonata/call.h"

typedef struct {
    uint64_t node; /* that the rows belong to; 0 where that does not matter */
    uint64_t begin, end;
} sonata_run;

typedef struct {
    sonata_run *items; /* for free() */
    size_t count, capacity;
} sonata_runs;

/* Drops an empty run, and joins one that continues the last. */
h5reader_status sonata_add_run(sonata_runs *runs, uint64_t node, uint64_t begin, uint64_t end);

/* Sorts by node and then by row, and joins a node's runs that touch or overlap. */
void sonata_sort_runs(sonata_runs *runs);

/* The first of sorted runs whose node is `node` or more. */
size_t sonata_first_run(const sonata_runs *runs, uint64_t node);

h5reader_selection *sonata_select_runs(const sonata_run *runs, size_t count);

/* The ids of a selection in the caller's order, for free(). "All" stands for 0 up to `extent`. */
uint64_t *sonata_list_ids(const h5reader_selection *nodes, uint64_t extent, size_t *count);

enum { SONATA_FILTER_BITS = 1 << 15 };

typedef struct {
    bool all;
    uint64_t *ids; /* ascending, each once; for free() */
    size_t count;
    uint8_t filter[SONATA_FILTER_BITS / 8]; /* spares a scan the search for most other ids */
} sonata_node_set;

/* `set` starts zeroed. */
h5reader_status sonata_make_node_set(const h5reader_selection *nodes, sonata_node_set *set);
bool sonata_has_node(const sonata_node_set *set, uint64_t id);

/* How many of the ascending `ids` are less than `id`. */
size_t sonata_count_below(const uint64_t *ids, size_t count, uint64_t id);

/* Scans hold this many rows at a time. */
enum { SONATA_SCAN_ROWS = 1 << 20 };

static inline uint64_t sonata_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline int sonata_compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

#endif
