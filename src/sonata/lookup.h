/* The two ways from nodes to their edges: the index, and the id column. All of these are reads. */
#ifndef H5READER_SONATA_LOOKUP_H
#define H5READER_SONATA_LOOKUP_H

#include "sonata/node_ids.h"
#include "sonata/schema.h"

/* Rows of a table that belong to one node. */
typedef struct {
    uint64_t node;
    uint64_t begin, end;
} sonata_node_range;

typedef struct {
    sonata_call *call;
    const h5reader_population *edges;
    const sonata_edge_end *end;
} sonata_lookup;

/* Appends, as sonata_node_range, the rows of range_to_edge_id for nodes that the index has: `ids`,
 * or with NULL the `count` nodes from `first` on. */
h5reader_status sonata_index_rows(const sonata_lookup *lookup, const uint64_t *ids, uint64_t first,
                                  size_t count, buffer *rows);

/* Called for each range of edges that one node has. */
typedef h5reader_status sonata_visitor(void *context, sonata_node_range edges);

/* Visits the edges that those rows list. With `wanted`, which are the nodes that the rows were
 * found for, it also compares a sample of them with the id column. */
h5reader_status sonata_index_edges(const sonata_lookup *lookup, const sonata_node_range *rows,
                                   size_t count, const sonata_id_set *wanted, sonata_visitor *visit,
                                   void *context);

/* Visits these edges, in order. */
h5reader_status sonata_scan_edges(const sonata_lookup *lookup, h5reader_range edges,
                                  sonata_visitor *visit, void *context);

h5reader_status sonata_fail_contradiction(const sonata_lookup *lookup, uint64_t node);

h5reader_status sonata_require_edges(const h5reader_population *population);

#endif
