/* From a node set's definition to its nodes. */
#ifndef H5READER_CIRCUIT_NODE_SETS_H
#define H5READER_CIRCUIT_NODE_SETS_H

#include "circuit/config.h"
#include "sonata/schema.h"

typedef struct {
    const char *where;
    json_t *definitions;                         /* by name */
    const h5reader_population_list *populations; /* whose names are sets too */
    const buffer *entries;                       /* the circuit's circuit_entry for nodes */
} circuit_node_sets;

/* Collective. NULL after a failure. */
h5reader_selection *circuit_select_set(sonata_call *call, const circuit_node_sets *sets,
                                       const char *name, h5reader_population *nodes);

#endif
