/* A whole SONATA circuit, from its JSON config: populations by name, with their CSV type tables,
 * and node sets.
 *
 * The rules of <h5reader/sonata.h> hold. Every call here is collective, even with
 * collective_transfer=false, and rank 0 alone reads the text files. A build without Jansson refuses
 * every circuit with H5READER_ERROR_UNSUPPORTED, and one without libcsv every type table. */
#ifndef H5READER_CIRCUIT_H
#define H5READER_CIRCUIT_H

#include <h5reader/sonata.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h5reader_circuit h5reader_circuit;

/* `config` is the path of a circuit config, or of a simulation or top-level config that names one.
 * Only the configs are read now; the files that they name are opened when they are needed. */
H5READER_API h5reader_circuit *h5reader_open_circuit(h5reader *reader, const char *config);

/* The populations that it gave stay open. */
H5READER_API void h5reader_close_circuit(h5reader_circuit *circuit);

/* `kind` is H5READER_POPULATION_NODES or H5READER_POPULATION_EDGES. */
H5READER_API h5reader_population_list *h5reader_circuit_populations(h5reader_circuit *circuit,
                                                                    h5reader_population_kind kind);

/* Each opens the population's file, and joins its type table. NULL opens the only population. */
H5READER_API h5reader_population *h5reader_circuit_nodes(h5reader_circuit *circuit,
                                                         const char *population);
H5READER_API h5reader_population *h5reader_circuit_edges(h5reader_circuit *circuit,
                                                         const char *population);

/* The names in the node set files, for h5reader_population_list_free. The name of a node population
 * is a node set too, but is not listed. */
H5READER_API h5reader_population_list *h5reader_circuit_node_sets(h5reader_circuit *circuit);

/* Adds the sets of one more file. They replace those of the same name. */
H5READER_API h5reader_status h5reader_circuit_add_node_sets(h5reader_circuit *circuit,
                                                            const char *path);

/* The ids of those of `nodes` that are in the set: ascending, and the same on all ranks. `nodes`
 * was opened through the circuit's reader. */
H5READER_API h5reader_selection *
h5reader_circuit_node_set(h5reader_circuit *circuit, const char *name, h5reader_population *nodes);

#ifdef __cplusplus
}
#endif

#endif
