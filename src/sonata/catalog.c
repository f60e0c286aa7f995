#include "sonata/catalog.h"

#include "sonata/names.h"

static const struct {
    const char *root;
    const char *name;
} kinds[] = {
    [H5READER_POPULATION_NODES] = {"/nodes", "node population"},
    [H5READER_POPULATION_EDGES] = {"/edges", "edge population"},
    [H5READER_POPULATION_REPORT] = {"/report", "report population"},
    [H5READER_POPULATION_SPIKES] = {"/spikes", "spike population"},
};

const char *sonata_kind_name(h5reader_population_kind kind) {
    return (size_t)kind < LENGTH_OF(kinds) ? kinds[kind].name : NULL;
}

static h5reader_status has_object(sonata_call *call, const char *path, h5reader_object_kind kind,
                                  bool *found) {
    h5reader_object_kind actual = H5READER_OBJECT_ABSENT;
    TRY(sonata_compare_arguments(call));
    TRY(sonata_shared(call, h5reader_find_object(call->file, path, &actual)));
    *found = actual == kind;
    return H5READER_OK;
}

/* `*root` is the group that holds the populations, or NULL if the file has none. */
static h5reader_status find_root(sonata_call *call, h5reader_population_kind kind,
                                 const char **root) {
    bool found = false;
    TRY(has_object(call, kinds[kind].root, H5READER_OBJECT_GROUP, &found));
    *root = found ? kinds[kind].root : NULL;
    if (!found && kind == H5READER_POPULATION_REPORT) {
        TRY(has_object(call, "/mapping", H5READER_OBJECT_GROUP, &found));
        *root = found ? "" : NULL;
    }
    return H5READER_OK;
}

/* Adds the population that a member of the root stands for, if any. In the older layouts a dataset
 * directly in the root stands for the population "", and a report has a group for each variable. */
static h5reader_status add_member(sonata_call *call, h5reader_population_kind kind,
                                  const char *root, const char *name, h5reader_object_kind object,
                                  buffer *names) {
    const bool is_older_report = root[0] == '\0';
    bool is_population = object == H5READER_OBJECT_GROUP;
    if (object == H5READER_OBJECT_DATASET) {
        is_population = (kind == H5READER_POPULATION_SPIKES && strcmp(name, "timestamps") == 0) ||
                        (is_older_report && strcmp(name, "data") == 0);
        name = "";
    } else if (is_population && is_older_report) {
        char *data = sonata_format("/%s/data", name);
        TRY(allocated(data));
        const h5reader_status status =
            has_object(call, data, H5READER_OBJECT_DATASET, &is_population);
        free(data);
        TRY(status);
    }
    return is_population ? buffer_append(names, &name, sizeof name) : H5READER_OK;
}

static h5reader_population_list *list_populations(sonata_call *call, h5reader_population_kind kind,
                                                  const char **root) {
    h5reader_listing *members = NULL;
    h5reader_status status = find_root(call, kind, root);
    if (status == H5READER_OK && *root != NULL) {
        members = h5reader_list_group(call->file, *root);
        status = sonata_shared(call, sonata_made(members));
    }
    buffer names = {0};
    for (size_t i = 0; status == H5READER_OK && members != NULL && i < members->count; i++) {
        status = add_member(call, kind, *root, members->names[i], members->kinds[i], &names);
    }
    h5reader_population_list *list = status == H5READER_OK ? sonata_make_list(&names) : NULL;
    buffer_free(&names);
    h5reader_listing_free(members);
    return list;
}

h5reader_population_list *h5reader_list_populations(h5reader_file *file,
                                                    h5reader_population_kind kind) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(h5reader_file_reader(file), file, __func__);
    sonata_require_same(&call, "kind", sonata_kind_name(kind), NULL);
    h5reader_population_list *list = NULL;
    const char *root = NULL;
    if (sonata_kind_name(kind) != NULL) {
        list = list_populations(&call, kind, &root);
    } else {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "%d is not a kind of population", (int)kind);
    }
    if (sonata_agree(&call, sonata_made(list)) != H5READER_OK) {
        h5reader_population_list_free(list);
        return NULL;
    }
    return list;
}

h5reader_status sonata_locate(sonata_call *call, h5reader_population_kind kind, const char *wanted,
                              char **name, char **path) {
    const char *root = NULL;
    h5reader_population_list *list = list_populations(call, kind, &root);
    TRY(sonata_made(list));
    wanted = sonata_choose(list, h5reader_file_path(call->file), kinds[kind].name, wanted);
    *name = wanted != NULL ? copy_text(wanted, strlen(wanted)) : NULL;
    if (*name != NULL && root != NULL) {
        const bool is_root = root[0] == '\0' || wanted[0] == '\0';
        *path = is_root ? sonata_format("%s", root) : sonata_format("%s/%s", root, wanted);
        sonata_require_same(call, kinds[kind].name, wanted, NULL);
    }
    h5reader_population_list_free(list);
    return sonata_made(*path);
}
