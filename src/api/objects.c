/* Finding and listing the objects of a file, and the paths that references name. */
#include "api/dataset.h"

typedef struct {
    metadata_call call;
    const h5reader_dataset *dataset; /* whose attributes are listed; NULL if a path names it */
    h5reader_object_kind kind;
    listing_kind what;
    buffer entries;
    h5reader_listing *listing;
} inquiry;

static h5reader_status inquire(h5reader_file *file, const char *name, const char *path,
                               inquiry *q) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    metadata_call *call = &q->call;
    call->context = q;
    call->object = path_or_root(path);
    call->signature ^= hash_number(call_signature(file, name, call->object), q->what);
    if (call->status == H5READER_OK) {
        call->status = check_name(call->object, "the object's path");
    }
    return call_on_metadata(file, call);
}

static h5reader_status find(h5reader_file *file, void *context) {
    (void)file;
    inquiry *q = context;
    return hdf5_find_object(q->call.hdf5, q->call.object, &q->kind);
}

static h5reader_status recall_kind(const catalog *known, void *context, bool *is_known) {
    inquiry *q = context;
    const object_record *object = NULL;
    *is_known = catalog_find(known, q->call.object, &object);
    q->kind = kind_of_record(object);
    return H5READER_OK;
}

static h5reader_status describe_kind(void *context, buffer *out) {
    inquiry *q = context;
    q->call.is_settled = true;
    return buffer_append(out, &q->kind, sizeof q->kind);
}

static h5reader_status adopt_kind(void *context, const void *bytes, size_t size) {
    memcpy(&((inquiry *)context)->kind, bytes, size);
    return H5READER_OK;
}

h5reader_status h5reader_find_object(h5reader_file *file, const char *path,
                                     h5reader_object_kind *kind) {
    static const metadata_steps steps = {recall_kind, describe_kind, adopt_kind, NULL};
    inquiry q = {.call = {.run = find, .steps = &steps}};
    if (kind == NULL && file != NULL) {
        q.call.status = FAIL(H5READER_ERROR_ARGUMENT, "`kind` is NULL");
    }
    h5reader_status status = inquire(file, "find", path, &q);
    if (kind != NULL) {
        *kind = status == H5READER_OK ? q.kind : H5READER_OBJECT_ABSENT;
    }
    return status;
}

static h5reader_status list(h5reader_file *file, void *context) {
    (void)file;
    inquiry *q = context;
    q->entries.size = 0;
    if (q->dataset == NULL) {
        return hdf5_list(q->call.hdf5, q->call.object, q->what, &q->entries);
    }
    h5reader_hid id = 0;
    TRY(dataset_open_again(q->dataset, &q->call, &id));
    h5reader_status status = hdf5_list_open(q->call.hdf5, id, q->what, &q->entries);
    hdf5_close(id);
    return status;
}

static h5reader_status recall_entries(const catalog *known, void *context, bool *is_known) {
    inquiry *q = context;
    const object_record *object = q->dataset != NULL ? record_of(known, q->dataset) : NULL;
    h5reader_object_kind kind =
        q->what == LIST_ATTRIBUTES ? H5READER_OBJECT_OTHER : H5READER_OBJECT_GROUP;
    TRY(q->dataset == NULL ? catalog_expect(known, q->call.object, kind, &object) : H5READER_OK);
    return object != NULL ? catalog_list(known, object, q->what, &q->entries, is_known)
                          : H5READER_OK;
}

static h5reader_status describe_entries(void *context, buffer *out) {
    const inquiry *q = context;
    return buffer_append(out, q->entries.data, q->entries.size);
}

static h5reader_status adopt_entries(void *context, const void *bytes, size_t size) {
    return buffer_append(&((inquiry *)context)->entries, bytes, size);
}

static h5reader_status make_listing(void *context) {
    inquiry *q = context;
    return listing_create(q->entries.data, q->entries.size, &q->listing);
}

static h5reader_listing *list_of(h5reader_file *file, const char *path, inquiry *q) {
    static const metadata_steps steps = {recall_entries, describe_entries, adopt_entries,
                                         make_listing};
    q->call.run = list;
    q->call.steps = &steps;
    h5reader_status status = inquire(file, "list", path, q);
    buffer_free(&q->entries);
    if (status != H5READER_OK) {
        h5reader_listing_free(q->listing);
        return NULL;
    }
    return q->listing;
}

h5reader_listing *h5reader_list_group(h5reader_file *file, const char *group) {
    return list_of(file, group, &(inquiry){.what = LIST_MEMBERS});
}

h5reader_listing *h5reader_list_tree(h5reader_file *file, const char *group) {
    return list_of(file, group, &(inquiry){.what = LIST_TREE});
}

h5reader_listing *h5reader_list_attributes(h5reader_file *file, const char *object) {
    return list_of(file, object, &(inquiry){.what = LIST_ATTRIBUTES});
}

h5reader_listing *h5reader_list_attributes_of(h5reader_dataset *dataset) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    inquiry q = {call_on_attributes_of(dataset), dataset, .what = LIST_ATTRIBUTES};
    return list_of(dataset->file, q.call.object, &q);
}

typedef struct {
    const h5reader_dataset *dataset;
    const uint64_t *references;
    size_t count;
    char **paths;
} reference_lookup;

static h5reader_status find_paths(h5reader_file *file, void *context) {
    const reference_lookup *lookup = context;
    TRY(path_table_load(&file->hdf5.paths, neighbour_of(lookup->dataset, &file->hdf5)));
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
                          .signature = hash_text(dataset->signature, "reference_paths"),
                          .status = check_has_one_file(dataset)};
    if (count > 0 && (references == NULL || paths == NULL)) {
        call.status = FAIL(H5READER_ERROR_ARGUMENT, "the references or the paths are NULL");
    }
    h5reader_status status = call_on_metadata(dataset->file, &call);
    if (status != H5READER_OK && paths != NULL) {
        h5reader_free_strings(paths, count);
    }
    return status;
}
