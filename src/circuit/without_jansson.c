/* No circuit can be opened in such a build, so the other calls are given only NULL. */
#include "base/error.h"

#include <h5reader/circuit.h>

#if !H5READER_HAVE_JANSSON

static void *refuse(const void *handle, const void *argument) {
    (void)handle;
    (void)argument;
    h5reader_fail(H5READER_ERROR_UNSUPPORTED,
                  "circuit configs need Jansson, which this h5reader was built without");
    return NULL;
}

h5reader_circuit *h5reader_open_circuit(h5reader *reader, const char *config) {
    return refuse(reader, config);
}

void h5reader_close_circuit(h5reader_circuit *circuit) {
    (void)circuit;
}

h5reader_population_list *h5reader_circuit_populations(h5reader_circuit *circuit,
                                                       h5reader_population_kind kind) {
    return refuse(circuit, &kind);
}

h5reader_population *h5reader_circuit_nodes(h5reader_circuit *circuit, const char *population) {
    return refuse(circuit, population);
}

h5reader_population *h5reader_circuit_edges(h5reader_circuit *circuit, const char *population) {
    return refuse(circuit, population);
}

h5reader_population_list *h5reader_circuit_node_sets(h5reader_circuit *circuit) {
    return refuse(circuit, NULL);
}

h5reader_status h5reader_circuit_add_node_sets(h5reader_circuit *circuit, const char *path) {
    refuse(circuit, path);
    return H5READER_ERROR_UNSUPPORTED;
}

h5reader_selection *h5reader_circuit_node_set(h5reader_circuit *circuit, const char *name,
                                              h5reader_population *nodes) {
    (void)nodes;
    return refuse(circuit, name);
}

#endif
