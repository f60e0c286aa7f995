#include "sonata/call.h"

#include <h5reader/circuit.h>

#if H5READER_HAVE_JANSSON

#include "circuit/config.h"
#include "circuit/node_sets.h"
#include "circuit/table_file.h"
#include "sonata/catalog.h"
#include "sonata/names.h"
#include "sonata/population.h"

#include <pthread.h>

struct h5reader_circuit {
    h5reader *reader;
    char *path;
    pthread_mutex_t lock; /* held during each call, since some fill in what is not yet known */
    circuit_config config;
    json_t *node_sets; /* NULL until they are first needed */
};

static const char *file_name(const char *path) {
    return strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
}

/* Ranks may reach the file by different paths, so only its name is compared. */
static h5reader_status check_path(sonata_call *call, const char *what, const char *path) {
    if (path == NULL || path[0] == '\0') {
        return FAIL(H5READER_ERROR_ARGUMENT, "the path of the %s is NULL or empty", what);
    }
    sonata_require_same(call, what, file_name(path), NULL);
    return H5READER_OK;
}

static h5reader_status load_circuit(sonata_call *call, const char *path,
                                    h5reader_circuit *circuit) {
    pthread_mutex_init(&circuit->lock, NULL);
    circuit->reader = h5reader_retain(call->reader);
    TRY(check_path(call, "config", path));
    circuit->path = copy_text(path, strlen(path));
    TRY(allocated(circuit->path));
    return circuit_read_config(call, path, &circuit->config);
}

h5reader_circuit *h5reader_open_circuit(h5reader *reader, const char *config) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    sonata_call call = sonata_collective_call(reader, NULL, __func__);
    h5reader_circuit *circuit = allocate_zeroed(1, sizeof *circuit);
    const h5reader_status status =
        circuit != NULL ? load_circuit(&call, config, circuit) : H5READER_ERROR_MEMORY;
    if (sonata_agree(&call, status) != H5READER_OK) {
        h5reader_close_circuit(circuit);
        return NULL;
    }
    return circuit;
}

void h5reader_close_circuit(h5reader_circuit *circuit) {
    if (circuit != NULL) {
        json_decref(circuit->node_sets);
        circuit_free_config(&circuit->config);
        pthread_mutex_destroy(&circuit->lock);
        h5reader_destroy(circuit->reader);
        free(circuit->path);
        free(circuit);
    }
}

/* False if there is no circuit. Otherwise the call must reach end_call. */
static bool begin_call(h5reader_circuit *circuit, const char *function, sonata_call *call) {
    if (circuit == NULL) {
        h5reader_fail_null("the circuit");
        return false;
    }
    pthread_mutex_lock(&circuit->lock);
    *call = sonata_collective_call(circuit->reader, NULL, function);
    call->arguments.hash = circuit->config.hash;
    sonata_require_same(call, "config", file_name(circuit->path), NULL);
    return true;
}

static h5reader_status end_call(h5reader_circuit *circuit, sonata_call *call,
                                h5reader_status status) {
    status = sonata_agree(call, status);
    pthread_mutex_unlock(&circuit->lock);
    return status;
}

static h5reader_population_list *end_with_list(h5reader_circuit *circuit, sonata_call *call,
                                               h5reader_population_list *list) {
    if (end_call(circuit, call, sonata_made(list)) != H5READER_OK) {
        h5reader_population_list_free(list);
        return NULL;
    }
    return list;
}

/* A file that cannot be listed is noted in `unlisted`, since the call may not need it. */
static h5reader_status list_file(sonata_call *call, h5reader_population_kind kind,
                                 circuit_entry *entry, failure *unlisted) {
    TRY(sonata_agree(call, H5READER_OK));
    const failure earlier = *last_failure();
    h5reader_file *file = h5reader_open_file(call->reader, entry->file);
    entry->names = file != NULL ? h5reader_list_populations(file, kind) : NULL;
    const h5reader_status status = sonata_made(entry->names);
    h5reader_close_file(file);
    if (!sonata_is_fault_of_object(status)) {
        return sonata_shared(call, status);
    }
    failure_keep_first(unlisted, status);
    *last_failure() = earlier;
    return H5READER_OK;
}

static bool has_population(const circuit_entry *entry, const char *name) {
    return entry->names != NULL && sonata_has_name(entry->names->names, entry->names->count, name);
}

/* Appends the names of the last of the `count` entries that none before it has. */
static h5reader_status add_new_names(const circuit_entry *entries, size_t count, buffer *names) {
    const h5reader_population_list *own = entries[count - 1].names;
    for (size_t i = 0; own != NULL && i < own->count; i++) {
        const circuit_entry *first = entries;
        while (!has_population(first, own->names[i])) {
            first++;
        }
        if (first->names == own) {
            TRY(buffer_append(names, &own->names[i], sizeof *own->names));
        }
    }
    return H5READER_OK;
}

/* The populations of all the files that can be listed. */
static h5reader_population_list *list_populations(sonata_call *call, h5reader_circuit *circuit,
                                                  h5reader_population_kind kind,
                                                  failure *unlisted) {
    circuit_entry *entries = circuit->config.entries[kind].data;
    const size_t count = circuit->config.entries[kind].size / sizeof *entries;
    buffer names = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        status = entries[i].names == NULL ? list_file(call, kind, &entries[i], unlisted) : status;
        status = status == H5READER_OK ? add_new_names(entries, i + 1, &names) : status;
    }
    h5reader_population_list *list = status == H5READER_OK ? sonata_make_list(&names) : NULL;
    buffer_free(&names);
    return list;
}

h5reader_population_list *h5reader_circuit_populations(h5reader_circuit *circuit,
                                                       h5reader_population_kind kind) {
    sonata_call call;
    if (!begin_call(circuit, __func__, &call)) {
        return NULL;
    }
    sonata_require_same(&call, "kind", sonata_kind_name(kind), NULL);
    failure unlisted = {0};
    h5reader_population_list *list = NULL;
    if (kind == H5READER_POPULATION_NODES || kind == H5READER_POPULATION_EDGES) {
        list = list_populations(&call, circuit, kind, &unlisted);
    } else {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "a circuit's populations are nodes or edges");
    }
    if (list != NULL && failure_raise(&unlisted) != H5READER_OK) {
        h5reader_population_list_free(list);
        list = NULL;
    }
    return end_with_list(circuit, &call, list);
}

/* `name` is in one entry at least. */
static const circuit_entry *find_entry(const h5reader_circuit *circuit,
                                       h5reader_population_kind kind, const char *name) {
    const circuit_entry *entries = circuit->config.entries[kind].data;
    const circuit_entry *found = NULL;
    for (size_t i = 0; i < circuit->config.entries[kind].size / sizeof *entries; i++) {
        if (has_population(&entries[i], name) && found != NULL) {
            h5reader_fail(H5READER_ERROR_FORMAT, "%s has the %s '%s' twice: in %s and in %s",
                          circuit->path, sonata_kind_name(kind), name, found->file,
                          entries[i].file);
            return NULL;
        }
        found = has_population(&entries[i], name) ? &entries[i] : found;
    }
    return found;
}

static h5reader_status load_entry(sonata_call *call, const circuit_entry *entry,
                                  h5reader_population_kind kind, const char *name,
                                  h5reader_population *population) {
    sonata_require_same(call, sonata_kind_name(kind), name, NULL);
    const char *type =
        json_string_value(json_object_get(json_object_get(entry->properties, name), "type"));
    if (type != NULL) {
        population->info.config_type = copy_text(type, strlen(type));
        TRY(allocated(population->info.config_type));
    }
    if (entry->type_table != NULL) {
        const char *id_column = sonata_key_name(kind == H5READER_POPULATION_EDGES, SONATA_TYPE_ID);
        TRY(circuit_read_table(call, entry->type_table, &population->type_table.cells));
        TRY(sonata_index_types(&population->type_table, id_column, name));
    }
    TRY(sonata_compare_arguments(call));
    call->file = h5reader_open_file(call->reader, entry->file);
    TRY(sonata_shared(call, sonata_made(call->file)));
    return sonata_load_population(call, kind, name, population);
}

static h5reader_status load_named(sonata_call *call, h5reader_circuit *circuit,
                                  h5reader_population_kind kind, const char *name,
                                  h5reader_population *population) {
    failure unlisted = {0};
    h5reader_population_list *list = list_populations(call, circuit, kind, &unlisted);
    TRY(sonata_made(list));
    h5reader_status status = H5READER_OK;
    if (name == NULL || !sonata_has_name(list->names, list->count, name)) {
        status = failure_raise(&unlisted);
    }
    if (status == H5READER_OK) {
        name = sonata_choose(list, circuit->path, sonata_kind_name(kind), name);
        const circuit_entry *entry = name != NULL ? find_entry(circuit, kind, name) : NULL;
        status =
            entry != NULL ? load_entry(call, entry, kind, name, population) : sonata_made(NULL);
    }
    h5reader_population_list_free(list);
    return status;
}

static h5reader_population *open_population(h5reader_circuit *circuit, const char *function,
                                            h5reader_population_kind kind, const char *name) {
    sonata_call call;
    if (!begin_call(circuit, function, &call)) {
        return NULL;
    }
    h5reader_population *population = allocate_zeroed(1, sizeof *population);
    const h5reader_status status = population != NULL
                                       ? load_named(&call, circuit, kind, name, population)
                                       : H5READER_ERROR_MEMORY;
    if (end_call(circuit, &call, status) != H5READER_OK) {
        h5reader_close_population(population);
        population = NULL;
    }
    h5reader_close_file(call.file);
    return population;
}

h5reader_population *h5reader_circuit_nodes(h5reader_circuit *circuit, const char *population) {
    return open_population(circuit, __func__, H5READER_POPULATION_NODES, population);
}

h5reader_population *h5reader_circuit_edges(h5reader_circuit *circuit, const char *population) {
    return open_population(circuit, __func__, H5READER_POPULATION_EDGES, population);
}

static h5reader_status merge_file(sonata_call *call, const char *path, json_t *merged) {
    json_t *sets = NULL;
    h5reader_status status = circuit_read_json(call, path, &(uint64_t){0}, &sets);
    if (status == H5READER_OK) {
        status = circuit_json_status(json_object_update(merged, sets));
    }
    json_decref(sets);
    return status;
}

static h5reader_status merge_sources(sonata_call *call, const json_t *sources, json_t *merged) {
    for (size_t i = 0; i < json_array_size(sources); i++) {
        json_t *source = json_array_get(sources, i);
        TRY(json_is_string(source) ? merge_file(call, json_string_value(source), merged)
                                   : circuit_json_status(json_object_update(merged, source)));
    }
    return H5READER_OK;
}

/* Reads the configs' sets if that is still to do, and those of `extra_path` unless it is NULL. The
 * circuit changes on all ranks or on none. */
static h5reader_status load_node_sets(sonata_call *call, h5reader_circuit *circuit,
                                      const char *extra_path) {
    if (circuit->node_sets != NULL && extra_path == NULL) {
        return H5READER_OK;
    }
    json_t *merged = circuit->node_sets != NULL ? json_copy(circuit->node_sets) : json_object();
    h5reader_status status = circuit_json_status(merged == NULL);
    if (status == H5READER_OK && circuit->node_sets == NULL) {
        status = merge_sources(call, circuit->config.node_set_sources, merged);
    }
    if (status == H5READER_OK && extra_path != NULL) {
        status = merge_file(call, extra_path, merged);
    }
    status = sonata_agree(call, status);
    json_decref(status == H5READER_OK ? circuit->node_sets : merged);
    circuit->node_sets = status == H5READER_OK ? merged : circuit->node_sets;
    return status;
}

h5reader_population_list *h5reader_circuit_node_sets(h5reader_circuit *circuit) {
    sonata_call call;
    if (!begin_call(circuit, __func__, &call)) {
        return NULL;
    }
    const bool loaded = load_node_sets(&call, circuit, NULL) == H5READER_OK;
    return end_with_list(circuit, &call, loaded ? circuit_list_keys(circuit->node_sets) : NULL);
}

h5reader_status h5reader_circuit_add_node_sets(h5reader_circuit *circuit, const char *path) {
    sonata_call call;
    if (!begin_call(circuit, __func__, &call)) {
        return sonata_made(NULL);
    }
    const h5reader_status status = check_path(&call, "node set file", path);
    return end_call(circuit, &call,
                    status == H5READER_OK ? load_node_sets(&call, circuit, path) : status);
}

static h5reader_status check_set_arguments(sonata_call *call, const char *name,
                                           const h5reader_population *nodes) {
    if (nodes == NULL) {
        h5reader_fail_null("the population");
        return sonata_made(NULL);
    }
    if (name == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the node set's name is NULL");
    }
    if (nodes->is_edges) {
        return FAIL(H5READER_ERROR_TYPE, "%s holds edges, not nodes", nodes->tree.where);
    }
    if (h5reader_file_reader(nodes->tree.file) != call->reader) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "%s was opened through another reader than the circuit", nodes->tree.where);
    }
    sonata_require_same(call, "node set", name, NULL);
    sonata_require_same(call, "population", nodes->tree.shared_where, NULL);
    return H5READER_OK;
}

h5reader_selection *h5reader_circuit_node_set(h5reader_circuit *circuit, const char *name,
                                              h5reader_population *nodes) {
    sonata_call call;
    if (!begin_call(circuit, __func__, &call)) {
        return NULL;
    }
    h5reader_population_list *populations = NULL;
    h5reader_selection *found = NULL;
    if (check_set_arguments(&call, name, nodes) == H5READER_OK &&
        load_node_sets(&call, circuit, NULL) == H5READER_OK) {
        populations = list_populations(&call, circuit, H5READER_POPULATION_NODES, &(failure){0});
    }
    if (populations != NULL) {
        const circuit_node_sets sets = {circuit->path, circuit->node_sets, populations,
                                        &circuit->config.entries[H5READER_POPULATION_NODES]};
        found = circuit_select_set(&call, &sets, name, nodes);
    }
    h5reader_population_list_free(populations);
    found = sonata_agree_on_selection(&call, found);
    pthread_mutex_unlock(&circuit->lock);
    return found;
}

#endif
