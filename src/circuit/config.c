#include "sonata/names.h"

#if H5READER_HAVE_JANSSON

#include "circuit/config.h"
#include "circuit/text.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

enum { MOST_SUBSTITUTIONS = 256, MOST_CONFIGS_IN_A_CHAIN = 8 };

typedef struct {
    sonata_call *call;
    circuit_config *config;
    const char *path; /* absolute */
    int depth;
    json_t *root;
} config_file;

h5reader_status circuit_read_json(sonata_call *call, const char *path, uint64_t *hash,
                                  json_t **object) {
    char *text = NULL;
    json_error_t error = {0};
    const h5reader_status status = circuit_read_text(call, path, &text);
    if (status == H5READER_OK) {
        *hash = hash_text(*hash, text);
        *object = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    }
    free(text);
    TRY(status);
    if (*object == NULL) {
        return FAIL(H5READER_ERROR_FORMAT, "%s, line %d: not valid JSON: %s", path, error.line,
                    error.text);
    }
    return json_is_object(*object)
               ? H5READER_OK
               : FAIL(H5READER_ERROR_FORMAT, "%s does not hold a JSON object", path);
}

h5reader_population_list *circuit_list_keys(json_t *object) {
    buffer names = {0};
    h5reader_status status = H5READER_OK;
    for (void *at = json_object_iter(object); status == H5READER_OK && at != NULL;
         at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        status = buffer_append(&names, &name, sizeof name);
    }
    h5reader_population_list *list = status == H5READER_OK ? sonata_make_list(&names) : NULL;
    buffer_free(&names);
    return list;
}

/* `*value` is NULL if the key is absent or null. */
static h5reader_status get_member(const config_file *file, const json_t *object, const char *key,
                                  json_type type, json_t **value) {
    static const char *const names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_STRING] = "a string"};
    json_t *member = json_object_get(object, key);
    *value = json_is_null(member) ? NULL : member;
    return *value == NULL || json_typeof(member) == type
               ? H5READER_OK
               : FAIL(H5READER_ERROR_FORMAT, "%s: '%s' must be %s", file->path, key, names[type]);
}

static size_t folder_length(const char *path) {
    return (size_t)(strrchr(path, '/') - path);
}

static h5reader_status get_current_folder(const char *config, char folder[PATH_MAX]) {
    return getcwd(folder, PATH_MAX) != NULL
               ? H5READER_OK
               : FAIL(H5READER_ERROR_IO, "%s: the current folder: %s", config, strerror(errno));
}

static h5reader_status expand(const config_file *file, const char *text, int *substitutions,
                              buffer *out);

/* `name` starts with its dollar sign, which the manifest's key may lack. */
static h5reader_status substitute(const config_file *file, const char *name, int *substitutions,
                                  buffer *out) {
    const json_t *manifest = json_object_get(file->root, "manifest");
    const json_t *value = json_object_get(manifest, name);
    value = value != NULL ? value : json_object_get(manifest, name + 1);
    if (value == NULL && strcmp(name, "$configdir") == 0) {
        return buffer_append(out, file->path, folder_length(file->path));
    }
    if (value == NULL && strcmp(name, "$workingdir") == 0) {
        char folder[PATH_MAX];
        TRY(get_current_folder(file->path, folder));
        return buffer_append(out, folder, strlen(folder));
    }
    if (!json_is_string(value)) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: the manifest has no text for %s", file->path, name);
    }
    if (++*substitutions > MOST_SUBSTITUTIONS || out->size > PATH_MAX) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: the manifest's %s never ends; is it in a cycle?",
                    file->path, name);
    }
    return expand(file, json_string_value(value), substitutions, out);
}

/* Appends the text, with each $NAME or ${NAME} replaced. */
static h5reader_status expand(const config_file *file, const char *text, int *substitutions,
                              buffer *out) {
    static const char name_letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    for (const char *dollar = strchr(text, '$'); dollar != NULL; dollar = strchr(text, '$')) {
        TRY(buffer_append(out, text, (size_t)(dollar - text)));
        const bool braced = dollar[1] == '{' && strchr(dollar, '}') != NULL;
        const char *first = dollar + 1 + braced;
        const size_t length = braced ? strcspn(first, "}") : strspn(first, name_letters);
        char *name = sonata_format("$%.*s", (int)length, first);
        TRY(allocated(name));
        const h5reader_status status =
            length > 0 ? substitute(file, name, substitutions, out) : buffer_append(out, "$", 1);
        free(name);
        TRY(status);
        text = first + length + braced;
    }
    return buffer_append(out, text, strlen(text));
}

/* For free(). A relative `path` starts from the first `length` bytes of `folder`. */
static char *absolute_path(const char *folder, size_t length, const char *path) {
    if (path[0] == '/') {
        return sonata_format("%s", path);
    }
    while (path[0] == '.' && path[1] == '/') {
        path += 1 + strspn(path + 1, "/");
    }
    return sonata_format("%.*s/%s", (int)length, folder, path);
}

/* `*path` is for free(), and stays NULL if the key is absent, null or empty. */
static h5reader_status get_path(const config_file *file, const json_t *object, const char *key,
                                char **path) {
    json_t *value = NULL;
    TRY(get_member(file, object, key, JSON_STRING, &value));
    if (json_string_length(value) == 0) {
        return H5READER_OK;
    }
    buffer expanded = {0};
    h5reader_status status = expand(file, json_string_value(value), &(int){0}, &expanded);
    if (status == H5READER_OK) {
        status = buffer_append(&expanded, "", 1);
    }
    if (status == H5READER_OK) {
        *path = absolute_path(file->path, folder_length(file->path), expanded.data);
        status = allocated(*path);
    }
    buffer_free(&expanded);
    return status;
}

static h5reader_status add_entry(const config_file *file, const json_t *given, bool is_edges) {
    const char *file_key = is_edges ? "edges_file" : "nodes_file";
    circuit_entry *entry = buffer_extend(&file->config->entries[is_edges], sizeof *entry);
    TRY(allocated(entry));
    *entry = (circuit_entry){0};
    TRY(get_path(file, given, file_key, &entry->file));
    if (entry->file == NULL) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: an entry of 'networks' has no '%s'", file->path,
                    file_key);
    }
    TRY(get_path(file, given, is_edges ? "edge_types_file" : "node_types_file",
                 &entry->type_table));
    json_t *populations = NULL;
    TRY(get_member(file, given, "populations", JSON_OBJECT, &populations));
    if (json_object_size(populations) == 0) {
        return H5READER_OK;
    }
    entry->properties = json_incref(populations);
    entry->names = circuit_list_keys(populations);
    return sonata_made(entry->names);
}

static h5reader_status add_networks(const config_file *file, const json_t *networks) {
    file->config->has_networks = true;
    for (int is_edges = 0; is_edges < 2; is_edges++) {
        json_t *list = NULL;
        TRY(get_member(file, networks, is_edges ? "edges" : "nodes", JSON_ARRAY, &list));
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *given = json_array_get(list, i);
            if (!json_is_false(json_object_get(given, "enabled"))) {
                TRY(add_entry(file, given, is_edges));
            }
        }
    }
    return H5READER_OK;
}

static h5reader_status add_node_sets(const config_file *file) {
    json_t *sources = file->config->node_set_sources;
    char *path = NULL;
    TRY(get_path(file, file->root, "node_sets_file", &path));
    const int result = path != NULL ? json_array_append_new(sources, json_string_nocheck(path)) : 0;
    free(path);
    TRY(circuit_json_status(result));
    json_t *own = json_object_get(file->root, "node_sets");
    return circuit_json_status(json_is_object(own) ? json_array_append(sources, own) : 0);
}

static h5reader_status read_config(config_file file);

/* Reads the config that `key` names or, failing that, the one called `otherwise`, if any. */
static h5reader_status follow(const config_file *file, const char *key, const char *otherwise) {
    char *path = NULL;
    TRY(get_path(file, file->root, key, &path));
    if (path == NULL && otherwise == NULL) {
        return H5READER_OK;
    }
    path = path != NULL ? path : absolute_path(file->path, folder_length(file->path), otherwise);
    TRY(allocated(path));
    const h5reader_status status =
        read_config((config_file){file->call, file->config, path, file->depth + 1, NULL});
    free(path);
    return status;
}

/* The circuit's node sets come first, so that the simulation's replace them. */
static h5reader_status use_config(const config_file *file) {
    json_t *networks = NULL;
    TRY(get_member(file, file->root, "networks", JSON_OBJECT, &networks));
    if (!file->config->has_networks) {
        /* BlueBrain's simulation configs need not name a circuit config that lies beside them. */
        const bool is_simulation = json_object_get(file->root, "run") != NULL;
        TRY(networks != NULL
                ? add_networks(file, networks)
                : follow(file, "network", is_simulation ? "circuit_config.json" : NULL));
    }
    if (json_is_string(json_object_get(file->root, "simulation"))) {
        TRY(follow(file, "simulation", NULL));
    }
    return add_node_sets(file);
}

static h5reader_status read_config(config_file file) {
    if (file.depth == MOST_CONFIGS_IN_A_CHAIN) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: the configs name one another in a cycle",
                    file.path);
    }
    h5reader_status status =
        circuit_read_json(file.call, file.path, &file.config->hash, &file.root);
    if (status == H5READER_OK) {
        status = use_config(&file);
    }
    json_decref(file.root);
    return status;
}

h5reader_status circuit_read_config(sonata_call *call, const char *path, circuit_config *config) {
    /* Paths become absolute now, since the program may change its folder before it uses them. */
    char folder[PATH_MAX] = "";
    TRY(path[0] != '/' ? get_current_folder(path, folder) : H5READER_OK);
    config->node_set_sources = json_array();
    TRY(circuit_json_status(config->node_set_sources == NULL));
    char *absolute = absolute_path(folder, strlen(folder), path);
    TRY(allocated(absolute));
    const h5reader_status status = read_config((config_file){call, config, absolute, 0, NULL});
    free(absolute);
    if (status == H5READER_OK && !config->has_networks) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "%s leads to no circuit: it has no 'networks', and its 'network' names no "
                    "config that has",
                    path);
    }
    return status;
}

void circuit_free_config(circuit_config *config) {
    for (size_t kind = 0; kind < LENGTH_OF(config->entries); kind++) {
        circuit_entry *entries = config->entries[kind].data;
        for (size_t i = 0; i < config->entries[kind].size / sizeof *entries; i++) {
            free(entries[i].file);
            free(entries[i].type_table);
            json_decref(entries[i].properties);
            h5reader_population_list_free(entries[i].names);
        }
        buffer_free(&config->entries[kind]);
    }
    json_decref(config->node_set_sources);
}

#endif
