#include "api/dataset.h"

#include "api/shared_file.h"
#include "backends/delegate.h"
#include "base/spelling.h"
#include "hdf5/description.h"
#include "hdf5/mapped.h"

#include <inttypes.h>
#include <stdio.h>

/* The datasets of a view may be named in a collective batch of its origin. */
static uint64_t dataset_signature(const h5reader_file *file, const char *name) {
    return call_signature(file->origin != NULL ? file->origin : file, "dataset", name);
}

h5reader_status dataset_create(h5reader_file *file, const char *parent, char separator,
                               const char *child, h5reader_dataset **created) {
    size_t name_size = strlen(parent) + (child != NULL ? 1 + strlen(child) : 0) + 1;
    h5reader_dataset *d = allocate_zeroed(1, sizeof *d + name_size);
    TRY(allocated(d));
    *created = d;
    atomic_init(&d->references, 1);
    d->file = h5reader_retain_file(file);
    d->whole = d;
    d->name = (char *)(d + 1);
    char *end = stpcpy(d->name, parent);
    if (child != NULL) {
        *end = separator;
        stpcpy(end + 1, child);
    }
    d->signature = dataset_signature(file, d->name + (d->name[0] == '/'));
    return H5READER_OK;
}

void dataset_adopt_description(h5reader_dataset *d) {
    d->stored.info.name = d->name;
    d->stored.info.is_linked = d->stored.is_linked;
    d->info = d->stored.info;
    /* A rank that lacks one of the user's codecs would read in another way than the rest. */
    d->signature = hash_number(d->signature, d->stored.route);
    d->part = (element_part){d->stored.type, 0};
}

void h5reader_close_dataset(h5reader_dataset *dataset) {
    if (dataset == NULL || atomic_fetch_sub(&dataset->references, 1) > 1) {
        return;
    }
    if (dataset->known_to_backends) {
        delegates_close_dataset(dataset);
    }
    if (dataset->whole != dataset) {
        h5reader_close_dataset(dataset->whole);
    }
    mapped_close(&dataset->stored);
    stored_close(&dataset->stored);
    h5reader_close_file(dataset->file);
    free(dataset);
}

h5reader_dataset *dataset_kept_if(h5reader_dataset *d, h5reader_status status) {
    if (status != H5READER_OK) {
        h5reader_close_dataset(d);
        return NULL;
    }
    return d;
}

void stored_start_again(stored_dataset *d) {
    if (d->file != NULL) {
        mapped_close(d);
        stored_close(d);
        *d = (stored_dataset){0};
    }
}

static bool lies_in_linked_file(const stored_dataset *d) {
    return d->is_linked && d->storage != NULL;
}

/* Ranks that disagreed on the findings would plan different collective reads. */
static void note_findings(metadata_call *call, const stored_dataset *d) {
    uint64_t hash = hash_number(call->findings, d->is_linked);
    hash = hash_bytes(hash, d->info.shape, d->info.axis_count * sizeof *d->info.shape);
    call->findings = hash_text(hash_text(hash, d->info.element->name), d->info.layout);
    if (lies_in_linked_file(d)) {
        call->other_files = hash_number(call->other_files, lasting_identity(d->storage));
    }
    if (d->route == ROUTE_MAPPED) {
        call->other_files = hash_number(call->other_files, mapped_sources_identity(d));
    }
}

h5reader_status stored_finish_opening(stored_dataset *d, const h5reader_file *file,
                                      metadata_call *call) {
    /* Another rank may have the codec, and the ranks must then find that they differ. */
    for (size_t i = 0; i < d->filters.count; i++) {
        call->cannot_describe |= d->filters.steps[i].codec == NULL;
    }
    if (can_be_described(d)) {
        TRY(call->is_for_all ? stored_locate_index(d) : H5READER_OK);
        if (d->route == ROUTE_MEMORY || !file->keeps_handles) {
            stored_make_light(d);
        }
    } else if (call->is_for_all) {
        call->cannot_describe = true;
    } else {
        /* On a view the ranks cannot compare the other files, so each must keep to its own. */
        d->has_copies = file->origin != NULL;
        TRY(mapped_open(d));
    }
    if (file_group(file) != NULL && !call->is_for_all) {
        note_findings(call, d);
    }
    return H5READER_OK;
}

h5reader_status check_has_one_file(const h5reader_dataset *d) {
    return strcmp(d->info.layout, "joined") != 0
               ? H5READER_OK
               : FAIL(H5READER_ERROR_UNSUPPORTED, "it is joined from several files");
}

metadata_call call_on_attributes_of(const h5reader_dataset *d) {
    return (metadata_call){
        .object = d->whole->name,
        .signature = d->whole->signature,
        .status = strcmp(d->info.layout, "attribute") == 0
                      ? FAIL(H5READER_ERROR_TYPE, "it is an attribute, which has none of its own")
                      : check_has_one_file(d),
        .cannot_describe = d->whole->stored.is_linked};
}

h5reader_status dataset_open_again(const h5reader_dataset *d, metadata_call *call,
                                   h5reader_hid *id) {
    *id = open_object_at(neighbour_of(d, call->hdf5), d->whole->stored.address);
    return *id < 0 ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it") : H5READER_OK;
}

/* ---- Opening datasets, by name or by reference ---- */

typedef struct {
    metadata_call call;
    h5reader_dataset **datasets; /* created, so that taking a description allocates little */
    size_t count;
    const uint64_t *references;       /* or NULL, to open them by their names */
    const h5reader_dataset *referrer; /* in whose file those are addresses; NULL for the call's */
} opening;

static bool is_referred_from_link(const opening *o) {
    return o->referrer != NULL && o->referrer->whole->stored.is_linked;
}

static stored_dataset *turn_to(opening *o, size_t index) {
    o->call.object = o->datasets[index]->name;
    return &o->datasets[index]->stored;
}

static h5reader_status open_each(h5reader_file *file, void *context) {
    opening *o = context;
    hdf5_file *hdf5 = o->call.hdf5;
    for (size_t i = 0; i < o->count && !(o->call.is_for_all && o->call.cannot_describe); i++) {
        stored_dataset *d = turn_to(o, i);
        if (d->file == hdf5) { /* a view has recalled it */
            continue;
        }
        stored_start_again(d);
        h5reader_hid neighbour = o->referrer != NULL ? neighbour_of(o->referrer, hdf5) : hdf5->id;
        TRY(o->references != NULL ? stored_open_reference(d, hdf5, neighbour, o->references[i])
                                  : stored_open_dataset(d, hdf5, o->call.object));
        TRY(stored_finish_opening(d, file, &o->call));
    }
    return H5READER_OK;
}

static h5reader_status recall_each(const catalog *known, void *context, bool *is_known) {
    opening *o = context;
    *is_known = true;
    for (size_t i = 0; i < o->count; i++) {
        stored_dataset *d = turn_to(o, i);
        const object_record *object = NULL;
        if (o->references != NULL) {
            object = is_referred_from_link(o) ? NULL : catalog_at(known, o->references[i]);
        } else {
            TRY(catalog_expect(known, o->call.object, H5READER_OBJECT_DATASET, &object));
        }
        if (object == NULL || object->description.size == 0 ||
            o->datasets[i]->file->keeps_handles) {
            *is_known = false;
        } else {
            TRY(description_read(d, o->call.hdf5, record_bytes(object, object->description.offset),
                                 object->description.size));
        }
    }
    return H5READER_OK;
}

/* Each description follows its size. */
static h5reader_status describe_each(void *context, buffer *out) {
    opening *o = context;
    o->call.is_settled = true;
    for (size_t i = 0; i < o->count; i++) {
        const stored_dataset *d = turn_to(o, i);
        size_t start = out->size;
        size_t size = 0;
        TRY(buffer_append(out, &size, sizeof size));
        TRY(can_be_described(d) ? description_write(d, out) : H5READER_OK);
        size = out->size - start - sizeof size;
        memcpy((char *)out->data + start, &size, sizeof size);
        o->call.is_settled &= description_is_plain(d);
    }
    return H5READER_OK;
}

static h5reader_status adopt_each(void *context, const void *bytes, size_t total) {
    (void)total;
    opening *o = context;
    const char *next = bytes;
    for (size_t i = 0; i < o->count; i++) {
        size_t size = 0;
        memcpy(&size, next, sizeof size);
        TRY(description_read(turn_to(o, i), &o->datasets[i]->file->unshared, next + sizeof size,
                             size));
        next += sizeof size + size;
    }
    return H5READER_OK;
}

static h5reader_status name_each(void *context) {
    opening *o = context;
    for (size_t i = 0; i < o->count; i++) {
        dataset_adopt_description(o->datasets[i]);
        o->datasets[i]->stored.is_unnamed = o->references != NULL;
    }
    return H5READER_OK;
}

h5reader_status tell_backends(h5reader_file *file, h5reader_dataset **datasets, size_t count) {
    if (!delegates_follow_datasets(file)) {
        return H5READER_OK;
    }
    failure first = {0};
    for (size_t i = 0; i < count; i++) {
        datasets[i]->known_to_backends = true;
        failure_keep_first(&first,
                           stored_blame(&datasets[i]->stored, delegates_open_dataset(datasets[i])));
    }
    return group_agree(file_group(file), failure_raise(&first), 0);
}

/* Collective. Some ranks have files of their own behind a link, or as the sources of a mapping. */
static h5reader_status keep_to_own_copies(const h5reader_file *file, const opening *o) {
    for (size_t i = 0; i < o->count; i++) {
        stored_dataset *d = &o->datasets[i]->stored;
        d->has_copies = !can_be_described(d);
        TRY(lies_in_linked_file(d) ? compare_copies(file, d->storage) : H5READER_OK);
    }
    return H5READER_OK;
}

static h5reader_status open_created(h5reader_file *file, opening *o) {
    static const metadata_steps steps = {recall_each, describe_each, adopt_each, name_each};
    o->call.run = open_each;
    o->call.context = o;
    o->call.steps = &steps;
    o->call.cannot_describe = is_referred_from_link(o);
    h5reader_status status = call_on_metadata(file, &o->call);
    if (status == H5READER_OK && o->call.has_copies) {
        status = keep_to_own_copies(file, o);
    }
    if (status == H5READER_OK) {
        status = tell_backends(file, o->datasets, o->count);
    }
    for (size_t i = 0; i < o->count; i++) {
        o->datasets[i] = dataset_kept_if(o->datasets[i], status);
    }
    return status;
}

static h5reader_status create_each(h5reader_file *file, const char *const *names, size_t count,
                                   opening *o) {
    if (count > 0 && ((names == NULL && o->references == NULL) || o->datasets == NULL)) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the names or the datasets are NULL");
    }
    for (size_t i = 0; i < count; o->count = ++i) {
        char label[32];
        if (o->references != NULL) {
            (void)snprintf(label, sizeof label, "reference %" PRIu64, o->references[i]);
        }
        const char *name = names != NULL ? names[i] : label;
        TRY(check_name(name, "the dataset's name"));
        TRY(dataset_create(file, name, '/', NULL, &o->datasets[i]));
        if (o->references != NULL) {
            o->datasets[i]->signature =
                hash_number(dataset_signature(file, label),
                            is_referred_from_link(o) ? o->referrer->signature : 0);
        }
        o->call.signature = hash_number(o->call.signature, o->datasets[i]->signature);
    }
    return H5READER_OK;
}

/* `o` has its datasets, and any references. */
static h5reader_status open_many(h5reader_file *file, const char *const *names, size_t count,
                                 opening *o) {
    for (size_t i = 0; o->datasets != NULL && i < count; i++) {
        o->datasets[i] = NULL;
    }
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    o->call.signature = call_signature(file, "open", NULL);
    if (o->call.status == H5READER_OK) {
        o->call.status = create_each(file, names, count, o);
    }
    return open_created(file, o);
}

h5reader_status h5reader_open_datasets(h5reader_file *file, const char *const *names, size_t count,
                                       h5reader_dataset **datasets) {
    return open_many(file, names, count, &(opening){.datasets = datasets});
}

h5reader_status dataset_open_references(h5reader_file *file, const uint64_t *references,
                                        const char *const *names, size_t count,
                                        h5reader_dataset **datasets) {
    return open_many(file, names, count,
                     &(opening){.datasets = datasets, .references = references});
}

h5reader_dataset *h5reader_open_dataset(h5reader_file *file, const char *name) {
    h5reader_dataset *dataset = NULL;
    h5reader_open_datasets(file, &name, 1, &dataset);
    return dataset;
}

h5reader_dataset *h5reader_open_reference(h5reader_dataset *dataset, uint64_t reference) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    h5reader_dataset *opened = NULL;
    open_many(dataset->file, NULL, 1,
              &(opening){.call.status = check_has_one_file(dataset),
                         .datasets = &opened,
                         .references = &reference,
                         .referrer = dataset});
    return opened;
}

/* ---- Fields ---- */

static h5reader_status find_field(const value_type *t, const char *field, size_t *index) {
    TRY(check_name(field, "the field's name"));
    if (t->info.type_class != H5READER_CLASS_COMPOUND) {
        return FAIL(H5READER_ERROR_TYPE, "it has no field '%s': it holds %s values, not a compound",
                    field, t->name);
    }
    char known[MESSAGE_CAPACITY / 2] = "";
    for (*index = 0; *index < t->info.member_count; ++*index) {
        const char *name = t->info.member_names[*index];
        if (strcmp(name, field) == 0) {
            return H5READER_OK;
        }
        append_name(known, sizeof known, name);
    }
    return FAIL(H5READER_ERROR_NOT_FOUND, "no such field '%s'; its fields are %s", field, known);
}

static h5reader_status create_field(h5reader_dataset *parent, const char *field,
                                    h5reader_dataset **created) {
    const value_type *t = parent->part.type;
    size_t index = 0;
    TRY(find_field(t, field, &index));
    TRY(dataset_create(parent->file, parent->name, '.', field, created));
    h5reader_dataset *d = *created;
    d->whole = dataset_retain(parent->whole);
    d->part = (element_part){field_of(t, index), parent->part.offset + t->source_offsets[index]};
    d->info = parent->info;
    d->info.name = d->name;
    d->info.element = &d->part.type->info;
    return H5READER_OK;
}

h5reader_dataset *h5reader_open_field(h5reader_dataset *dataset, const char *field) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    h5reader_dataset *d = NULL;
    h5reader_status status =
        stored_blame(&dataset->whole->stored, create_field(dataset, field, &d));
    status = group_agree(file_group(dataset->file), status, hash_text(dataset->signature, field));
    return dataset_kept_if(d, status);
}

const h5reader_dataset_info *h5reader_describe(const h5reader_dataset *dataset) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    return &dataset->info;
}

h5reader_file *h5reader_dataset_file(const h5reader_dataset *dataset) {
    return dataset != NULL ? dataset->file : NULL;
}

void h5reader_free_values(const h5reader_dataset *dataset, void *values, size_t count) {
    if (dataset != NULL && values != NULL) {
        free_native(dataset->part.type, values, dataset->part.type->info.native_bytes, count);
    }
}
