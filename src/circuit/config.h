/* What a circuit's configs say, with every path resolved. */
#ifndef H5READER_CIRCUIT_CONFIG_H
#define H5READER_CIRCUIT_CONFIG_H

#include "sonata/call.h"

#include <h5reader/sonata.h>
#include <jansson.h>

/* One entry of "nodes" or "edges". */
typedef struct {
    char *file;
    char *type_table;                /* or NULL */
    json_t *properties;              /* of each population, by name; NULL if it names none */
    h5reader_population_list *names; /* NULL until the file is asked, if the config names none */
} circuit_entry;

typedef struct {
    buffer entries[2];        /* circuit_entry, for nodes and for edges */
    json_t *node_set_sources; /* paths, and objects that a config holds itself; later ones win */
    uint64_t hash;            /* of the configs' text */
    bool has_networks;
} circuit_config;

/* Collective. `config` starts zeroed, and is freed after a failure too. */
h5reader_status circuit_read_config(sonata_call *call, const char *path, circuit_config *config);
void circuit_free_config(circuit_config *config);

/* Collective. A file that holds a JSON object. Its text is added to `*hash`. */
h5reader_status circuit_read_json(sonata_call *call, const char *path, uint64_t *hash,
                                  json_t **object);

/* The object's keys. */
h5reader_population_list *circuit_list_keys(json_t *object);

/* Takes the 0 or -1 of a Jansson call that can only run out of memory. */
static inline h5reader_status circuit_json_status(int result) {
    return result == 0 ? H5READER_OK : FAIL(H5READER_ERROR_MEMORY, "out of memory for JSON");
}

#endif
