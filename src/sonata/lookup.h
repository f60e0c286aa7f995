/* The two ways from nodes to their edges: the index, and the id column. All of these are reads. */
#ifndef H5READER_SONATA_LOOKUP_H
#define H5READER_SONATA_LOOKUP_H

#include "sonata/population.h"
#include "sonata/runs.h"

typedef struct {
    sonata_call *call;
    const h5reader_population *edges;
    const sonata_edge_end *end;
} sonata_lookup;

/* Adds the rows of range_to_edge_id for nodes that the index has: `ids`, or with NULL the `count`
 * nodes from `first` on. */
h5reader_status sonata_index_rows(const sonata_lookup *lookup, const uint64_t *ids, uint64_t first,
                                  size_t count, sonata_runs *rows);

/* Called for each run of edges that one node has. */
typedef h5reader_status sonata_visitor(void *context, sonata_run edges);

/* Visits the edges that those rows list. */
h5reader_status sonata_index_edges(const sonata_lookup *lookup, const sonata_run *rows,
                                   size_t count, sonata_visitor *visit, void *context);

/* Visits every edge, in order. */
h5reader_status sonata_scan_edges(const sonata_lookup *lookup, sonata_visitor *visit,
                                  void *context);

h5reader_status sonata_require_edges(const h5reader_population *population);

#endif
