/* Attributes and small datasets, which are read whole when they are opened. */
#include "api/dataset.h"
#include "hdf5/dataset.h"
#include "hdf5/description.h"
#include "hdf5/plain_types.h"

#include <stdio.h>

typedef struct {
    metadata_call call;
    h5reader_file *file;
    const h5reader_dataset *dataset; /* whose attribute it is; NULL if a path names that */
    const char *name;                /* NULL for a small dataset */
    stored_dataset *value;
    h5reader_read *read; /* if the value is only wanted for this; else NULL */
    output output;
} value_opening;

static h5reader_status open_on_dataset(value_opening *o) {
    h5reader_hid id = 0;
    TRY(dataset_open_again(o->dataset, &o->call, &id));
    h5reader_status status = stored_open_attribute_of(o->value, o->call.hdf5, id,
                                                      o->dataset->whole->stored.storage, o->name);
    hdf5_close(id);
    return status;
}

static h5reader_status open_value(h5reader_file *file, void *context) {
    value_opening *o = context;
    stored_start_again(o->value);
    o->value->needs_no_shape = o->read != NULL;
    TRY(o->dataset != NULL ? open_on_dataset(o)
                           : stored_open_value(o->value, o->call.hdf5, o->call.object, o->name));
    return stored_finish_opening(o->value, file, &o->call);
}

static h5reader_status recall_value(const catalog *known, void *context, bool *is_known) {
    value_opening *o = context;
    const object_record *object = o->dataset != NULL ? record_of(known, o->dataset) : NULL;
    h5reader_object_kind kind = o->name != NULL ? H5READER_OBJECT_OTHER : H5READER_OBJECT_DATASET;
    TRY(o->dataset == NULL ? catalog_expect(known, o->call.object, kind, &object) : H5READER_OK);
    if (object == NULL || o->name == NULL) {
        return H5READER_OK;
    }
    const record_entry *attribute = record_attribute(object, o->name);
    if (attribute == NULL) {
        return refuse_attribute(o->name);
    }
    record_span held = attribute->description;
    *is_known = held.size > 0;
    return *is_known ? description_borrow(o->value, o->call.hdf5, record_bytes(object, held.offset),
                                          held.size)
                     : H5READER_OK;
}

static h5reader_status describe_value(void *context, buffer *out) {
    value_opening *o = context;
    o->call.is_settled = o->read != NULL && description_is_plain(o->value);
    return can_be_described(o->value) ? description_write(o->value, out) : H5READER_OK;
}

static h5reader_status adopt_value(void *context, const void *bytes, size_t size) {
    const value_opening *o = context;
    return (o->read != NULL ? description_borrow : description_read)(o->value, &o->file->unshared,
                                                                     bytes, size);
}

/* The usual case, which allocates nothing. False for any other, and for any failure. */
static bool put_numbers(const stored_dataset *d, const h5reader_read *read) {
    h5reader_type target = read->type == H5READER_NATIVE ? d->type->info.type : read->type;
    if (!is_plain_type(d->type) || (unsigned)target >= H5READER_STRING) {
        return false;
    }
    value_run run = {d->values, d->type->bytes, read->out, h5reader_type_size(target),
                     d->info.size};
    return run.count == 0 || (run.to != NULL && run.count <= read->out_bytes / run.to_stride &&
                              convert_values(d->type, target, run, &(size_t){0}) == H5READER_OK);
}

/* Values in memory need no plan, so they go straight to the output. */
static h5reader_status put_values(output *to, const stored_dataset *d, h5reader_read *read) {
    if (put_numbers(d, read)) {
        return H5READER_OK;
    }
    TRY(allocated(read->selection = h5reader_select_all()));
    TRY(output_open(to, &d->geometry, (element_part){d->type, 0}, read));
    output_clear(to);
    return d->info.size > 0 ? sink_put(&to->base, 0, d->info.size, d->values) : H5READER_OK;
}

static h5reader_status deliver_value(void *context) {
    value_opening *o = context;
    h5reader_status status =
        o->read != NULL ? put_values(&o->output, o->value, o->read) : H5READER_OK;
    if (status != H5READER_OK) {
        char place[MESSAGE_CAPACITY];
        (void)snprintf(place, sizeof place, "%s@%s", o->call.object, o->name);
        failure_locate(o->file->path, place);
        last_failure()->bearing = EXPLAINS_NO_NULL;
    }
    return status;
}

/* `o->call.status` is that of the caller's preparations. */
static h5reader_status open_in_memory(value_opening *o) {
    static const metadata_steps steps = {recall_value, describe_value, adopt_value, deliver_value};
    metadata_call *call = &o->call;
    call->run = open_value;
    call->context = o;
    call->steps = &steps;
    call->signature ^= hash_text(
        call_signature(o->file, o->read != NULL ? "read value" : "value", call->object), o->name);
    return call_on_metadata(o->file, call);
}

static h5reader_dataset *open_as_dataset(value_opening *o) {
    h5reader_dataset *d = NULL;
    if (o->call.status == H5READER_OK) {
        o->call.status = dataset_create(o->file, o->call.object, '@', o->name, &d);
    }
    o->value = d != NULL ? &d->stored : NULL;
    h5reader_status status = open_in_memory(o);
    if (status == H5READER_OK && d != NULL) {
        dataset_adopt_description(d);
        d->stored.has_copies |= o->call.has_copies;
        status = d->stored.route != ROUTE_MEMORY ? tell_backends(o->file, &d, 1) : status;
    }
    return dataset_kept_if(d, status);
}

h5reader_dataset *h5reader_open_attribute(h5reader_file *file, const char *object,
                                          const char *name) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    value_opening o = {.call.object = path_or_root(object), .file = file, .name = name};
    o.call.status = check_name(o.call.object, "the object's path");
    return open_as_dataset(&o);
}

h5reader_dataset *h5reader_open_attribute_of(h5reader_dataset *dataset, const char *name) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    value_opening o = {call_on_attributes_of(dataset), dataset->file, dataset, .name = name};
    if (name == NULL) {
        o.call.status = FAIL(H5READER_ERROR_ARGUMENT, "the attribute's name is NULL");
    }
    return open_as_dataset(&o);
}

/* It need not be in memory, so it is read like any dataset. */
static h5reader_status read_small(h5reader_file *file, const char *path, h5reader_read *read) {
    read->dataset = h5reader_open_attribute(file, path, NULL);
    if (read->dataset == NULL) {
        return h5reader_last_status();
    }
    read->selection = h5reader_select_all();
    h5reader_status status = h5reader_read_many(file, read, 1);
    if (!h5reader_reads_are_collective(file->reader)) {
        bool holds_values = status == H5READER_OK;
        status = group_agree(file_group(file), status, 0);
        h5reader_free_read(holds_values && status != H5READER_OK ? read : NULL);
    }
    h5reader_close_dataset(read->dataset);
    return status;
}

static h5reader_status read_named(h5reader_file *file, const char *object, const char *name,
                                  h5reader_read *read) {
    stored_dataset value = {0};
    value_opening o = {.call.object = path_or_root(object),
                       .file = file,
                       .name = name,
                       .value = &value,
                       .read = read};
    o.call.status = check_name(o.call.object, "the object's path");
    o.call.own_arguments = (read->out != NULL ? read->out_bytes : 0) << 8 ^ (uint64_t)read->type;
    h5reader_status status = open_in_memory(&o);
    if (status != H5READER_OK) {
        output_discard(&o.output);
    }
    stored_close(&value);
    return status;
}

h5reader_status h5reader_read_attribute(h5reader_file *file, const char *object, const char *name,
                                        h5reader_type type, void *out, size_t out_bytes) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    h5reader_read read = {.type = type, .out = out, .out_bytes = out_bytes};
    h5reader_status status =
        name != NULL ? read_named(file, object, name, &read) : read_small(file, object, &read);
    h5reader_selection_free((h5reader_selection *)read.selection);
    return status;
}
