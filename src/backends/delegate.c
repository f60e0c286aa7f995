#include "backends/delegate.h"

#include "backends/built_in.h"

/* A backend that returned a failure without h5reader_fail still leaves a message. */
static h5reader_status explained(const backend_entry *entry, h5reader_status status) {
    if (status != H5READER_OK && status != h5reader_last_status()) {
        return FAIL(status, "backend '%s' failed", entry->name);
    }
    return status;
}

h5reader_status delegate_create(h5reader_file *file, const backend_entry *entry,
                                h5reader_delegate **opened) {
    h5reader_delegate *d = allocate_zeroed(1, sizeof *d);
    h5reader_status status =
        group_agree(entry->slots == NULL ? file_group(file) : NULL, allocated(d), 0);
    if (status == H5READER_OK && d != NULL) {
        *d = (h5reader_delegate){.entry = entry, .file = file};
        status = explained(entry, entry->table.open_file(entry->context, file, &d->state));
    }
    if (status != H5READER_OK || d == NULL) {
        failure_locate(file->path, NULL);
        free(d);
        return status;
    }
    d->next = file->delegates;
    *opened = file->delegates = d;
    return H5READER_OK;
}

static h5reader_status open_as_executor(h5reader_delegate *d, h5reader_file *file,
                                        const char *options, storage *stand_in) {
    h5reader_status status = allocated(d);
    if (file == NULL || file->backend != NULL) {
        status = FAIL(H5READER_ERROR_ARGUMENT, "an executor is opened from open_file, on its file");
    }
    if (status != H5READER_OK) {
        storage_release(stand_in);
        return status;
    }
    TRY(open_executor(file, options, stand_in, &d->state));
    d->entry = registry_find("serial");
    d->is_executor = true;
    d->file = file;
    d->next = file->delegates;
    file->delegates = d;
    return H5READER_OK;
}

h5reader_delegate *h5reader_open_executor(h5reader_file *file, const char *options,
                                          const h5reader_source *source, void *context) {
    storage *stand_in = NULL;
    if (source != NULL && storage_from_source(source, context, &stand_in) != H5READER_OK) {
        return NULL;
    }
    h5reader_delegate *d = allocate_zeroed(1, sizeof *d);
    if (open_as_executor(d, file, options, stand_in) != H5READER_OK) {
        free(d);
        return NULL;
    }
    return d;
}

h5reader_status h5reader_delegate_read(h5reader_delegate *delegate,
                                       h5reader_request *const *requests, size_t count) {
    if (delegate == NULL) {
        return h5reader_fail_null("the delegate");
    }
    const backend_entry *entry = delegate->entry;
    if (entry->slots != NULL) {
        read_batch b = {.file = delegate->file, .requests = requests, .count = count};
        b.group = entry->slots != &independent_slots ? file_group(b.file) : NULL;
        TRY(entry->slots->start(delegate->state, &b));
        return entry->slots->finish(delegate->state, &b);
    }
    if (entry->table.read_many != NULL) {
        return explained(entry, entry->table.read_many(delegate->state, requests, count));
    }
    /* The other ranks make every call, so this one does too. */
    failure first = {0};
    for (size_t i = 0; i < count; i++) {
        h5reader_status status =
            explained(entry, entry->table.read_selection(delegate->state, requests[i]));
        failure_keep_first(&first, stored_blame(bound(requests[i])->wanted.dataset, status));
    }
    return failure_raise(&first);
}

h5reader_status delegate_start(h5reader_delegate *d, read_batch *b) {
    if (d->entry->slots != NULL) {
        return d->entry->slots->start(d->state, b);
    }
    b->blocking_reason = "this backend has only blocking reads";
    /* The backend may call HDF5, and may read the file in its own way. */
    driver_scope scope;
    scope_begin(&scope, &d->file->meter, d->file->hdf5.owner);
    h5reader_status status = scope_end(&scope, h5reader_delegate_read(d, b->requests, b->count));
    TRY(status == H5READER_ERROR_CHANGED ? status : storage_check_version(d->file->storage));
    return status;
}

bool delegate_progress(const h5reader_delegate *d, read_batch *b) {
    return d->entry->slots == NULL || d->entry->slots->progress(d->state, b);
}

h5reader_status delegate_finish(const h5reader_delegate *d, read_batch *b) {
    return d->entry->slots != NULL ? d->entry->slots->finish(d->state, b) : H5READER_OK;
}

h5reader_status backend_set_file_access(const backend_entry *entry, h5reader_hid file_access) {
    if (entry->table.set_file_access == NULL) {
        return H5READER_OK;
    }
    return explained(entry, entry->table.set_file_access(entry->context, file_access));
}

bool delegates_follow_datasets(const h5reader_file *file) {
    for (const h5reader_delegate *d = file->delegates; d != NULL; d = d->next) {
        if (d->entry->table.open_dataset != NULL || d->entry->table.close_dataset != NULL) {
            return true;
        }
    }
    return false;
}

h5reader_status delegates_open_dataset(const h5reader_dataset *dataset) {
    failure first = {0};
    for (h5reader_delegate *d = dataset->file->delegates; d != NULL; d = d->next) {
        if (d->entry->table.open_dataset != NULL) {
            failure_keep_first(
                &first, explained(d->entry, d->entry->table.open_dataset(d->state, dataset)));
        }
    }
    return failure_raise(&first);
}

void delegates_close_dataset(const h5reader_dataset *dataset) {
    for (h5reader_delegate *d = dataset->file->delegates; d != NULL; d = d->next) {
        if (d->entry->table.close_dataset != NULL) {
            d->entry->table.close_dataset(d->state, dataset);
        }
    }
}

void delegates_close(h5reader_file *file) {
    while (file->delegates != NULL) {
        h5reader_delegate *d = file->delegates;
        file->delegates = d->next;
        if (d->entry->table.close_file != NULL) {
            d->entry->table.close_file(d->state);
        }
        free(d);
    }
}
