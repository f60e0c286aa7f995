#include "sonata/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *root;
    const char *noun;
} kinds[] = {
    [H5READER_POPULATION_NODES] = {"/nodes", "node population"},
    [H5READER_POPULATION_EDGES] = {"/edges", "edge population"},
    [H5READER_POPULATION_REPORT] = {"/report", "report population"},
    [H5READER_POPULATION_SPIKES] = {"/spikes", "spike population"},
};

typedef struct {
    h5reader_population_list list;
    h5reader_listing *members; /* owns the names */
    const char *names[];
} owned_list;

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The listing's count if the name is not in it. */
static size_t find_name(const h5reader_listing *listing, const char *name) {
    char **found = listing->count == 0 ? NULL
                                       : bsearch(&name, listing->names, listing->count,
                                                 sizeof *listing->names, compare_names);
    return found != NULL ? (size_t)(found - listing->names) : listing->count;
}

/* `*members` stays NULL if the file has no such group. */
static h5reader_status list_root(sonata_call *call, const char *root, h5reader_listing **members) {
    h5reader_object_kind found = H5READER_OBJECT_ABSENT;
    h5reader_status status = sonata_agree(call, H5READER_OK);
    if (status == H5READER_OK) {
        status = sonata_shared(call, h5reader_find_object(call->file, root, &found));
    }
    if (status != H5READER_OK || found != H5READER_OBJECT_GROUP) {
        return status;
    }
    *members = h5reader_list_group(call->file, root);
    return sonata_shared_handle(call, *members);
}

static h5reader_population_list *list_populations(sonata_call *call,
                                                  h5reader_population_kind kind) {
    h5reader_listing *members = NULL;
    if (list_root(call, kinds[kind].root, &members) != H5READER_OK) {
        return NULL;
    }
    const size_t count = members != NULL ? members->count : 0;
    owned_list *owned = sonata_allocate(1, sizeof *owned + (count + 1) * sizeof *owned->names);
    if (owned == NULL) {
        h5reader_listing_free(members);
        return NULL;
    }
    owned->members = members;
    owned->list.names = owned->names;
    if (kind == H5READER_POPULATION_SPIKES && count > 0 &&
        find_name(members, "timestamps") < count) {
        owned->names[owned->list.count++] = "";
    }
    for (size_t i = 0; i < count; i++) {
        if (members->kinds[i] == H5READER_OBJECT_GROUP) {
            owned->names[owned->list.count++] = members->names[i];
        }
    }
    return &owned->list;
}

h5reader_population_list *h5reader_list_populations(h5reader_file *file,
                                                    h5reader_population_kind kind) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(file, __func__, h5reader_file_path(file));
    sonata_require_same(&call, NULL, (uint64_t)kind);
    h5reader_population_list *list = NULL;
    if ((size_t)kind < sizeof kinds / sizeof *kinds) {
        list = list_populations(&call, kind);
    } else {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "%d is not a kind of population", (int)kind);
    }
    if (sonata_agree(&call, sonata_made(list)) != H5READER_OK) {
        h5reader_population_list_free(list);
        return NULL;
    }
    return list;
}

void h5reader_population_list_free(h5reader_population_list *list) {
    if (list != NULL) {
        h5reader_listing_free(((owned_list *)list)->members);
        free(list);
    }
}

static const char *only_population(const h5reader_population_list *list, const char *path,
                                   const char *noun) {
    if (list->count == 1) {
        return list->names[0];
    }
    if (list->count == 0) {
        h5reader_fail(H5READER_ERROR_NOT_FOUND, "%s has no %s", path, noun);
        return NULL;
    }
    char *known = sonata_join(list->names, list->count);
    if (known != NULL) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "%s has %zu %ss; name one of %s", path, list->count,
                      noun, known);
    }
    free(known);
    return NULL;
}

static const char *choose_population(const h5reader_population_list *list, const char *path,
                                     const char *noun, const char *name) {
    if (name == NULL) {
        return only_population(list, path, noun);
    }
    if (bsearch(&name, list->names, list->count, sizeof *list->names, compare_names) == NULL) {
        sonata_fail_unknown(path, noun, name, list->names, list->count);
        return NULL;
    }
    return name;
}

static h5reader_status name_source(sonata_call *call, h5reader_population_kind kind,
                                   const char *name, sonata_source *source) {
    h5reader_population_list *list = list_populations(call, kind);
    const char *file_path = h5reader_file_path(call->file);
    name = list != NULL ? choose_population(list, file_path, kinds[kind].noun, name) : NULL;
    source->name = name != NULL ? sonata_format("%s", name) : NULL;
    if (source->name != NULL) {
        source->path = sonata_format("%s%s%s", kinds[kind].root, name[0] != '\0' ? "/" : "", name);
    }
    if (source->path != NULL) {
        source->where = sonata_format("%s in %s", source->path, file_path);
        sonata_require_same(call, source->path, 0);
    }
    h5reader_population_list_free(list);
    return sonata_made(source->where);
}

static h5reader_status dataset_paths(const sonata_source *source, char **paths, size_t *count) {
    for (size_t i = 0; i < source->tree->count; i++) {
        if (source->tree->kinds[i] == H5READER_OBJECT_DATASET) {
            paths[*count] = sonata_format("%s/%s", source->path, source->tree->names[i]);
            if (paths[*count] == NULL) {
                return sonata_made(NULL);
            }
            ++*count;
        }
    }
    return H5READER_OK;
}

static h5reader_status open_tree(sonata_call *call, sonata_source *source) {
    const h5reader_listing *tree = source->tree;
    size_t count = 0;
    char **paths = sonata_allocate(tree->count, sizeof *paths);
    h5reader_dataset **opened = sonata_allocate(tree->count, sizeof(h5reader_dataset *));
    source->datasets = sonata_allocate(tree->count, sizeof(h5reader_dataset *));
    const bool allocated = paths != NULL && opened != NULL && source->datasets != NULL;
    h5reader_status status = allocated ? dataset_paths(source, paths, &count) : sonata_made(NULL);
    if (status == H5READER_OK) {
        status = sonata_agree(call, status);
    }
    if (status == H5READER_OK && count > 0) {
        status = sonata_shared(
            call, h5reader_open_datasets(call->file, (const char *const *)paths, count, opened));
    }
    for (size_t i = 0, next = 0; status == H5READER_OK && i < tree->count; i++) {
        source->datasets[i] = tree->kinds[i] == H5READER_OBJECT_DATASET ? opened[next++] : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        free(paths[i]);
    }
    free(paths);
    free(opened);
    return status;
}

h5reader_status sonata_open_source(sonata_call *call, h5reader_population_kind kind,
                                   const char *name, sonata_source *source) {
    source->file = h5reader_retain_file(call->file);
    h5reader_status status = name_source(call, kind, name, source);
    if (status == H5READER_OK) {
        status = sonata_agree(call, status);
    }
    if (status == H5READER_OK) {
        source->tree = h5reader_list_tree(call->file, source->path);
        status = sonata_shared_handle(call, source->tree);
    }
    return status == H5READER_OK ? open_tree(call, source) : status;
}

void sonata_close_source(sonata_source *source) {
    for (size_t i = 0; source->datasets != NULL && i < source->tree->count; i++) {
        h5reader_close_dataset(source->datasets[i]);
    }
    free(source->datasets);
    h5reader_listing_free(source->tree);
    free(source->where);
    free(source->path);
    free(source->name);
    h5reader_close_file(source->file);
}

h5reader_dataset *sonata_dataset(const sonata_source *source, const char *name) {
    const size_t place = find_name(source->tree, name);
    return place < source->tree->count ? source->datasets[place] : NULL;
}

h5reader_status sonata_require_dataset(const sonata_source *source, const char *name,
                                       const char *other_name, size_t axis_count,
                                       h5reader_dataset **dataset) {
    *dataset = sonata_dataset(source, name);
    if (*dataset == NULL && other_name != NULL) {
        *dataset = sonata_dataset(source, other_name);
    }
    if (*dataset == NULL) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "%s lacks the dataset '%s'", source->where,
                             name);
    }
    const h5reader_dataset_info *info = h5reader_describe(*dataset);
    if (info->axis_count != axis_count) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "%s: %s has %zu axes, not %zu", source->where,
                             info->name, info->axis_count, axis_count);
    }
    return H5READER_OK;
}

uint64_t sonata_rows(const h5reader_dataset *dataset) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    return info->axis_count > 0 ? info->shape[0] : 0;
}

h5reader_status sonata_require_rows(const sonata_source *source, const h5reader_dataset *dataset,
                                    uint64_t rows) {
    if (sonata_rows(dataset) == rows) {
        return H5READER_OK;
    }
    return h5reader_fail(H5READER_ERROR_FORMAT, "%s: %s has %" PRIu64 " rows, not %" PRIu64,
                         source->where, h5reader_describe(dataset)->name, sonata_rows(dataset),
                         rows);
}

static h5reader_status read_if_text(sonata_call *call, const char *object, const char *name,
                                    char **label) {
    h5reader_dataset *attribute = h5reader_open_attribute(call->file, object, name);
    if (attribute == NULL) {
        return sonata_shared_handle(call, attribute);
    }
    const h5reader_dataset_info *info = h5reader_describe(attribute);
    const bool is_text = info->size == 1 && (info->element->type_class == H5READER_CLASS_STRING ||
                                             info->element->type_class == H5READER_CLASS_ENUM);
    h5reader_close_dataset(attribute);
    if (!is_text) {
        return H5READER_OK;
    }
    char *text = NULL;
    const h5reader_status status =
        h5reader_read_attribute(call->file, object, name, H5READER_STRING, &text, sizeof text);
    *label = status == H5READER_OK ? text : NULL;
    return sonata_shared(call, status);
}

h5reader_status sonata_read_label(sonata_call *call, const char *object, const char *name,
                                  char **label) {
    const h5reader_status status = sonata_agree(call, H5READER_OK);
    if (status != H5READER_OK) {
        return status;
    }
    h5reader_listing *attributes = h5reader_list_attributes(call->file, object);
    if (attributes == NULL) {
        return sonata_shared_handle(call, attributes);
    }
    const bool present = find_name(attributes, name) < attributes->count;
    h5reader_listing_free(attributes);
    return present ? read_if_text(call, object, name, label) : H5READER_OK;
}
