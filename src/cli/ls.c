#include "commands.h"
#include "query.h"
#include "ranks.h"
#include "report.h"

#include <h5reader/circuit.h>
#include <stdlib.h>
#include <string.h>

static json_t *describe(const char *path, const h5reader_dataset_info *info) {
    bool null_space = info->axis_count == 0 && info->size == 0;
    return json_pack("{so so so ss so so sb so}", "name", json_text(path), "shape",
                     null_space ? json_null() : json_shape(info->shape, info->axis_count), "type",
                     json_text(info->element->name), "layout", info->layout, "chunk_shape",
                     info->chunk_shape ? json_shape(info->chunk_shape, info->axis_count)
                                       : json_null(),
                     "filters", json_text(info->filters), "fast_path", !info->slow_path_reason,
                     "slow_path_reason", json_text(info->slow_path_reason));
}

/* One damaged dataset does not hide the others. */
static h5reader_status add_dataset(h5reader_file *file, const arguments *given, const char *path,
                                   json_t *datasets) {
    h5reader_dataset *dataset = open_given_dataset(file, given, path);
    if (!dataset) {
        json_array_append_new(datasets, json_pack("{so so}", "name", json_text(path), "error",
                                                  json_text(h5reader_error_message())));
        return h5reader_last_status();
    }
    json_array_append_new(datasets, describe(path, h5reader_describe(dataset)));
    h5reader_close_dataset(dataset);
    return H5READER_OK;
}

static h5reader_status add_tree(h5reader_file *file, const arguments *given, const char *group,
                                const h5reader_listing *tree, json_t *datasets) {
    const char *slash = *group && group[strlen(group) - 1] != '/' ? "/" : "";
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < tree->count; i++) {
        char *path = NULL;
        if (tree->kinds[i] != H5READER_OBJECT_DATASET) {
            continue;
        }
        if (asprintf(&path, "%s%s%s", group, slash, tree->names[i]) < 0) {
            return h5reader_fail(H5READER_ERROR_MEMORY, "out of memory");
        }
        h5reader_status added = add_dataset(file, given, path, datasets);
        status = added ? added : status;
        free(path);
    }
    return status;
}

static json_t *table_row(const json_t *dataset) {
    json_t *name = json_object_get(dataset, "name");
    if (json_object_get(dataset, "error")) {
        return json_pack("[Os+]", name, "error: ", json_member_text(dataset, "error"));
    }
    const json_t *shape = json_object_get(dataset, "shape");
    const json_t *chunk_shape = json_object_get(dataset, "chunk_shape");
    const char *reason = json_member_text(dataset, "slow_path_reason");
    json_t *chunks = json_is_array(chunk_shape) ? shape_cell(chunk_shape) : NULL;
    json_t *row = json_pack(
        "[O o O s++ O s+]", name, json_is_array(shape) ? shape_cell(shape) : json_string("null"),
        json_object_get(dataset, "type"), json_member_text(dataset, "layout"), chunks ? " " : "",
        chunks ? json_string_value(chunks) : "", json_object_get(dataset, "filters"),
        reason ? "no: " : "yes", reason ? reason : "");
    json_decref(chunks);
    return row;
}

static void print_datasets(const json_t *report) {
    const json_t *datasets = json_object_get(report, "datasets");
    json_t *rows =
        json_pack("[[ssssss]]", "DATASET", "SHAPE", "TYPE", "LAYOUT", "FILTERS", "FAST PATH");
    for (size_t i = 0; i < json_array_size(datasets); i++) {
        json_array_append_new(rows, table_row(json_array_get(datasets, i)));
    }
    print_table(rows);
}

static h5reader_status list_object(h5reader_file *file, const char *path, const arguments *given) {
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_status status = h5reader_find_object(file, path, &kind);
    if (status) {
        return status;
    }
    h5reader_listing *tree = NULL;
    if (kind != H5READER_OBJECT_DATASET) {
        tree = h5reader_list_tree(file, path);
        if (!tree) {
            return h5reader_last_status();
        }
    }
    json_t *datasets = json_array();
    status = tree ? add_tree(file, given, path, tree, datasets)
                  : add_dataset(file, given, path, datasets);
    h5reader_listing_free(tree);
    print_report(json_pack("{so so}", "file", json_text(given->file), "datasets", datasets),
                 given->json, print_datasets);
    return status;
}

/* A population that cannot be opened does not hide the others. */
static h5reader_status add_population(h5reader_circuit *circuit, bool edges, const char *name,
                                      json_t *populations) {
    h5reader_population *population =
        edges ? h5reader_circuit_edges(circuit, name) : h5reader_circuit_nodes(circuit, name);
    json_t *row = json_pack("{so ss}", "name", json_text(name), "kind", edges ? "edges" : "nodes");
    json_array_append_new(populations, row);
    if (!population) {
        json_object_set_new(row, "error", json_text(h5reader_error_message()));
        return h5reader_last_status();
    }
    const h5reader_population_info *info = h5reader_describe_population(population);
    json_t *columns = json_array();
    for (size_t i = 0; i < info->column_count; i++) {
        json_array_append_new(columns, json_text(info->columns[i]->name));
    }
    json_t *details =
        json_pack("{so so so so so so so}", "size", json_count(info->size), "type",
                  json_text(info->config_type), "source", json_text(info->source), "target",
                  json_text(info->target), "file", json_text(h5reader_file_path(info->file)),
                  "type_table", json_text(info->type_table), "columns", columns);
    json_object_update(row, details);
    json_decref(details);
    h5reader_close_population(population);
    return H5READER_OK;
}

static h5reader_status add_populations(h5reader_circuit *circuit, h5reader_population_kind kind,
                                       json_t *populations) {
    h5reader_population_list *list = h5reader_circuit_populations(circuit, kind);
    h5reader_status status = list ? H5READER_OK : h5reader_last_status();
    for (size_t i = 0; list && i < list->count; i++) {
        h5reader_status added =
            add_population(circuit, kind == H5READER_POPULATION_EDGES, list->names[i], populations);
        status = added ? added : status;
    }
    h5reader_population_list_free(list);
    return status;
}

static void print_circuit(const json_t *report) {
    const json_t *populations = json_object_get(report, "populations");
    const json_t *sets = json_object_get(report, "node_sets");
    json_t *rows = json_pack("[[ssssss]]", "NAME", "KIND", "SIZE", "SOURCE", "TARGET", "FILE");
    for (size_t i = 0; i < json_array_size(populations); i++) {
        const json_t *each = json_array_get(populations, i);
        const char *error = json_member_text(each, "error");
        json_t *name = json_object_get(each, "name");
        json_t *kind = json_object_get(each, "kind");
        json_array_append_new(
            rows, error
                      ? json_pack("[OOnnns+]", name, kind, "error: ", error)
                      : json_pack("[OOOOOO]", name, kind, json_object_get(each, "size"),
                                  json_object_get(each, "source"), json_object_get(each, "target"),
                                  json_object_get(each, "file")));
    }
    for (size_t i = 0; i < json_array_size(sets); i++) {
        json_array_append_new(rows, json_pack("[Os]", json_array_get(sets, i), "node set"));
    }
    print_table(rows);
}

static h5reader_status list_circuit(h5reader *reader, const arguments *given) {
    if (given->object) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a config has no groups; leave out '%s'",
                             given->object);
    }
    h5reader_circuit *circuit = h5reader_open_circuit(reader, given->file);
    if (!circuit) {
        return h5reader_last_status();
    }
    json_t *populations = json_array();
    json_t *names = json_array();
    h5reader_status nodes = add_populations(circuit, H5READER_POPULATION_NODES, populations);
    h5reader_status edges = add_populations(circuit, H5READER_POPULATION_EDGES, populations);
    h5reader_population_list *sets = h5reader_circuit_node_sets(circuit);
    h5reader_status status = nodes || edges || !sets ? h5reader_last_status() : H5READER_OK;
    for (size_t i = 0; sets && i < sets->count; i++) {
        json_array_append_new(names, json_text(sets->names[i]));
    }
    h5reader_population_list_free(sets);
    h5reader_close_circuit(circuit);
    print_report(json_pack("{so so so}", "config", json_text(given->file), "populations",
                           populations, "node_sets", names),
                 given->json, print_circuit);
    return status;
}

static h5reader_status list_file(h5reader *reader, const arguments *given) {
    h5reader_file *file = open_first_file(reader, given);
    h5reader_status status = file ? list_object(file, given->object ? given->object : "/", given)
                                  : h5reader_last_status();
    h5reader_close_file(file);
    return status;
}

h5reader_status command_ls(const arguments *given) {
    const char *suffix = strrchr(given->file, '.');
    h5reader *reader = create_reader(given->options);
    h5reader_status status = suffix && strcasecmp(suffix, ".json") == 0
                                 ? list_circuit(reader, given)
                                 : list_file(reader, given);
    h5reader_destroy(reader);
    return status;
}
