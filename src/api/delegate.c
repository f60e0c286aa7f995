#include "api/delegate.h"

#include "backends/built_in.h"

/* A backend that returned a failure without h5reader_fail still leaves a message. */
static h5reader_status explained(const backend_entry *entry, h5reader_status status) {
    if (status != H5READER_OK && status != h5reader_last_status()) {
        return FAIL(status, "backend '%s' failed", entry->name);
    }
    return status;
}

h5reader_delegate *delegate_open(h5reader_file *file, const backend_entry *entry) {
    rank_group *group = file->reader->group;
    h5reader_delegate *d = allocate_zeroed(1, sizeof *d);
    /* A backend's open_file may be collective, so all ranks must be able to call it. */
    h5reader_status status = group_agree(group, allocated(d), hash_text(HASH_SEED, entry->name));
    if (status != H5READER_OK || d == NULL) {
        free(d);
        return NULL;
    }
    d->entry = entry;
    d->file = file;
    status = explained(entry, entry->table.open_file(entry->context, file, &d->state));
    if (status == H5READER_OK) {
        d->next = file->delegates;
        file->delegates = d;
    } else {
        failure_locate(file->path, NULL);
        free(d);
        d = NULL;
    }
    return group_agree(group, status, 0) == H5READER_OK ? d : NULL;
}

h5reader_delegate *h5reader_open_delegate(h5reader_file *file, const char *backend) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    const backend_entry *entry = NULL;
    const char *reason = NULL;
    h5reader_status status = H5READER_OK;
    if (backend == NULL || file->backend != NULL) {
        status = FAIL(H5READER_ERROR_ARGUMENT, "a delegate is opened by name, from open_file");
    } else {
        status = registry_resolve(file->reader, backend, &entry, &reason);
    }
    status = group_agree(file->reader->group, status, 0);
    return status == H5READER_OK && entry != NULL ? delegate_open(file, entry) : NULL;
}

static h5reader_status open_as_executor(h5reader_delegate *d, h5reader_file *file,
                                        const char *options, storage *through) {
    const char *reason = NULL;
    h5reader_status status = allocated(d);
    if (file == NULL || file->backend != NULL) {
        status = FAIL(H5READER_ERROR_ARGUMENT, "an executor is opened from open_file, on its file");
    }
    if (status != H5READER_OK) {
        storage_release(through);
        return status;
    }
    TRY(open_executor(file, options, through, &d->state));
    (void)registry_resolve(file->reader, "serial", &d->entry, &reason);
    d->file = file;
    d->next = file->delegates;
    file->delegates = d;
    return H5READER_OK;
}

h5reader_delegate *h5reader_open_executor(h5reader_file *file, const char *options,
                                          const h5reader_source *source, void *context) {
    storage *through = NULL;
    if (source != NULL && storage_from_source(source, context, &through) != H5READER_OK) {
        return NULL;
    }
    h5reader_delegate *d = allocate_zeroed(1, sizeof *d);
    if (open_as_executor(d, file, options, through) != H5READER_OK) {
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
