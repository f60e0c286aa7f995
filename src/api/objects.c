/* Finding and listing the objects of a file, and those that references name. */
#include "api/metadata.h"

typedef struct {
    const char *path;
    h5reader_object_kind kind;
    listing_kind what;
    h5reader_listing *listing;
} inquiry;

static h5reader_status inquire(h5reader_file *file, const char *name,
                               h5reader_status (*run)(h5reader_file *, void *), inquiry *q,
                               h5reader_status status) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    if (q->path != NULL && q->path[0] == '\0') {
        q->path = "/";
    }
    metadata_call call = {run,
                          q,
                          q->path,
                          hash_number(call_signature(file, name, q->path), q->what),
                          status == H5READER_OK ? check_name(q->path, "the object's path") : status,
                          0};
    return call_on_metadata(file, &call);
}

static h5reader_status find(h5reader_file *file, void *context) {
    inquiry *q = context;
    return hdf5_find_object(&file->hdf5, q->path, &q->kind);
}

h5reader_status h5reader_find_object(h5reader_file *file, const char *path,
                                     h5reader_object_kind *kind) {
    inquiry q = {.path = path};
    h5reader_status status =
        inquire(file, "find", find, &q,
                kind != NULL || file == NULL ? H5READER_OK
                                             : FAIL(H5READER_ERROR_ARGUMENT, "`kind` is NULL"));
    if (kind != NULL) {
        *kind = status == H5READER_OK ? q.kind : H5READER_OBJECT_ABSENT;
    }
    return status;
}

static h5reader_status list(h5reader_file *file, void *context) {
    inquiry *q = context;
    return hdf5_list(&file->hdf5, q->path, q->what, &q->listing);
}

static h5reader_listing *list_of(h5reader_file *file, const char *path, listing_kind what) {
    inquiry q = {.path = path, .what = what};
    if (inquire(file, "list", list, &q, H5READER_OK) != H5READER_OK) {
        h5reader_listing_free(q.listing);
        return NULL;
    }
    return q.listing;
}

h5reader_listing *h5reader_list_group(h5reader_file *file, const char *group) {
    return list_of(file, group, LIST_MEMBERS);
}

h5reader_listing *h5reader_list_tree(h5reader_file *file, const char *group) {
    return list_of(file, group, LIST_TREE);
}

h5reader_listing *h5reader_list_attributes(h5reader_file *file, const char *object) {
    return list_of(file, object, LIST_ATTRIBUTES);
}

typedef struct {
    const h5reader_dataset *dataset;
    const uint64_t *references;
    size_t count;
    char **paths;
} reference_lookup;

static h5reader_status find_paths(h5reader_file *file, void *context) {
    const reference_lookup *lookup = context;
    TRY(path_table_load(&file->hdf5.paths, lookup->dataset->whole->stored.id));
    for (size_t i = 0; i < lookup->count; i++) {
        TRY(path_table_find(&file->hdf5.paths, lookup->references[i], &lookup->paths[i]));
    }
    return H5READER_OK;
}

h5reader_status h5reader_reference_paths(h5reader_dataset *dataset, const uint64_t *references,
                                         size_t count, char **paths) {
    for (size_t i = 0; paths != NULL && i < count; i++) {
        paths[i] = NULL;
    }
    if (dataset == NULL) {
        return h5reader_fail_null("the dataset");
    }
    reference_lookup lookup = {dataset, references, count, paths};
    metadata_call call = {.run = find_paths,
                          .context = &lookup,
                          .object = dataset->name,
                          .signature = hash_text(dataset->signature, "reference_paths")};
    if (count > 0 && (references == NULL || paths == NULL)) {
        call.status = FAIL(H5READER_ERROR_ARGUMENT, "the references or the paths are NULL");
    } else if (dataset->whole->stored.id <= 0) {
        call.status = FAIL(H5READER_ERROR_UNSUPPORTED, "its references belong to several files");
    }
    h5reader_status status = call_on_metadata(dataset->file, &call);
    if (status != H5READER_OK && paths != NULL) {
        h5reader_free_strings(paths, count);
    }
    return status;
}
