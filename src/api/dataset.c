#include "api/dataset.h"

#include "api/delegate.h"
#include "api/metadata.h"
#include "api/shared_file.h"
#include "base/spelling.h"
#include "hdf5/mapped.h"

#include <inttypes.h>
#include <stdio.h>

h5reader_status dataset_create(h5reader_file *file, const char *parent, char separator,
                               const char *child, h5reader_dataset **created) {
    h5reader_dataset *d = allocate_zeroed(1, sizeof *d);
    TRY(allocated(d));
    *created = d;
    atomic_init(&d->references, 1);
    d->file = h5reader_retain_file(file);
    d->whole = d;
    size_t size = strlen(parent) + (child != NULL ? 1 + strlen(child) : 0) + 1;
    d->name = allocate(size, 1);
    TRY(allocated(d->name));
    (void)snprintf(d->name, size, "%s%c%s", parent, separator, child != NULL ? child : "");
    d->signature = call_signature(file, "dataset", d->name + (d->name[0] == '/'));
    return H5READER_OK;
}

void dataset_adopt_description(h5reader_dataset *d) {
    d->stored.info.name = d->name;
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
    free(dataset->name);
    free(dataset);
}

static h5reader_dataset *kept_if(h5reader_dataset *d, h5reader_status status) {
    if (status != H5READER_OK) {
        h5reader_close_dataset(d);
        return NULL;
    }
    return d;
}

typedef struct {
    const char *const *names;
    size_t count;
    h5reader_dataset **datasets;
    metadata_call *call;
} opening;

static bool is_in_linked_file(const h5reader_dataset *d) {
    return d->stored.storage != NULL && d->stored.storage != d->file->storage;
}

/* Ranks that disagreed on any of this would plan different collective reads. */
static uint64_t hash_description(uint64_t hash, const h5reader_dataset *d) {
    hash = hash_bytes(hash, d->info.shape, d->info.axis_count * sizeof *d->info.shape);
    hash = hash_text(hash_text(hash, d->info.element->name), d->info.layout);
    return hash_number(hash, is_in_linked_file(d));
}

static h5reader_status open_each(h5reader_file *file, void *context) {
    const opening *o = context;
    for (size_t i = 0; i < o->count; i++) {
        o->call->object = o->names[i];
        TRY(dataset_create(file, o->names[i], '/', NULL, &o->datasets[i]));
        TRY(stored_open_dataset(&o->datasets[i]->stored, &file->hdf5, o->names[i]));
        TRY(mapped_open(&o->datasets[i]->stored));
        dataset_adopt_description(o->datasets[i]);
        o->call->findings = hash_description(o->call->findings, o->datasets[i]);
    }
    return H5READER_OK;
}

static h5reader_status tell_backends(h5reader_file *file, h5reader_dataset **datasets,
                                     size_t count) {
    if (!delegates_follow_datasets(file)) {
        return H5READER_OK;
    }
    failure first = {0};
    for (size_t i = 0; i < count; i++) {
        datasets[i]->known_to_backends = true;
        failure_keep_first(&first,
                           stored_blame(&datasets[i]->stored, delegates_open_dataset(datasets[i])));
    }
    return group_agree(file->reader->group, failure_raise(&first), 0);
}

h5reader_status h5reader_open_datasets(h5reader_file *file, const char *const *names, size_t count,
                                       h5reader_dataset **datasets) {
    for (size_t i = 0; datasets != NULL && i < count; i++) {
        datasets[i] = NULL;
    }
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    metadata_call call = {.run = open_each, .signature = call_signature(file, "open", NULL)};
    opening o = {names, count, datasets, &call};
    call.context = &o;
    if (count > 0 && (names == NULL || datasets == NULL)) {
        call.status = FAIL(H5READER_ERROR_ARGUMENT, "the names or the datasets are NULL");
        count = 0;
    }
    for (size_t i = 0; i < count && call.status == H5READER_OK; i++) {
        call.status = check_name(names[i], "the dataset's name");
        if (call.status == H5READER_OK) {
            call.signature = hash_text(call.signature, names[i] + (names[i][0] == '/'));
        }
    }
    h5reader_status status = call_on_metadata(file, &call);
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        if (is_in_linked_file(datasets[i])) {
            status = agree_on_contents(file, datasets[i]->stored.storage);
        }
    }
    if (status == H5READER_OK) {
        status = tell_backends(file, datasets, count);
    }
    for (size_t i = 0; i < count; i++) {
        datasets[i] = kept_if(datasets[i], status);
    }
    return status;
}

h5reader_dataset *h5reader_open_dataset(h5reader_file *file, const char *name) {
    h5reader_dataset *dataset = NULL;
    h5reader_open_datasets(file, &name, 1, &dataset);
    return dataset;
}

typedef struct {
    const h5reader_dataset *holder;
    uint64_t reference;
    char name[32];
    h5reader_dataset *dataset;
} reference_opening;

static h5reader_status open_referenced(h5reader_file *file, void *context) {
    reference_opening *o = context;
    TRY(dataset_create(file, o->name, '/', NULL, &o->dataset));
    TRY(stored_open_reference(&o->dataset->stored, &file->hdf5, o->holder->whole->stored.id,
                              o->reference));
    TRY(mapped_open(&o->dataset->stored));
    dataset_adopt_description(o->dataset);
    return H5READER_OK;
}

h5reader_dataset *h5reader_open_reference(h5reader_dataset *dataset, uint64_t reference) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    reference_opening o = {.holder = dataset, .reference = reference};
    (void)snprintf(o.name, sizeof o.name, "reference %" PRIu64, reference);
    metadata_call call = {.run = open_referenced,
                          .context = &o,
                          .object = o.name,
                          .signature = hash_text(dataset->signature, o.name)};
    h5reader_status status = call_on_metadata(dataset->file, &call);
    if (status == H5READER_OK) {
        status = tell_backends(dataset->file, &o.dataset, 1);
    }
    return kept_if(o.dataset, status);
}

typedef struct {
    const char *object, *name;
    h5reader_dataset *dataset;
} value_opening;

static h5reader_status open_value(h5reader_file *file, void *context) {
    value_opening *o = context;
    TRY(dataset_create(file, o->object, '@', o->name, &o->dataset));
    TRY(stored_open_value(&o->dataset->stored, &file->hdf5, o->object, o->name));
    TRY(mapped_open(&o->dataset->stored));
    dataset_adopt_description(o->dataset);
    return H5READER_OK;
}

h5reader_dataset *dataset_open_value(h5reader_file *file, const char *object, const char *name) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    value_opening o = {object != NULL && object[0] == '\0' ? "/" : object, name, NULL};
    metadata_call call = {open_value,
                          &o,
                          o.object,
                          hash_text(call_signature(file, "value", o.object), name),
                          check_name(o.object, "the object's path"),
                          0};
    h5reader_status status = call_on_metadata(file, &call);
    return kept_if(o.dataset, status);
}

h5reader_dataset *h5reader_open_attribute(h5reader_file *file, const char *object,
                                          const char *name) {
    return dataset_open_value(file, object, name);
}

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
    atomic_fetch_add(&parent->whole->references, 1);
    d->whole = parent->whole;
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
    status =
        group_agree(dataset->file->reader->group, status, hash_text(dataset->signature, field));
    return kept_if(d, status);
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
