#include "api/delegate.h"
#include "api/metadata.h"
#include "api/shared_file.h"
#include "api/statistics.h"
#include "storage/multi_file.h"

#include <inttypes.h>
#include <stdio.h>

/* What rank 0 finds out for all. */
typedef struct {
    file_system where;
    char backend[BACKEND_NAME_CAPACITY];
} backend_choice;

static h5reader_status create_file(h5reader *reader, const char *path, h5reader_file **created) {
    TRY(check_name(path, "the file's path"));
    h5reader_file *file = allocate_zeroed(1, sizeof *file);
    TRY(allocated(file));
    *created = file;
    atomic_init(&file->references, 1);
    file->reader = h5reader_retain(reader);
    file->cores = mpi_is_running() ? 1 : usable_cores();
    file->path = copy_text(path, strlen(path));
    file->meter.timing = reader->settings.timing;
    file->meter.trace = reader->settings.trace;
    file->meter.rank = group_rank(reader->group);
    file->meter.path = file->path;
    file->hdf5 = (hdf5_file){.owner = scope_new_owner(),
                             .meter = &file->meter,
                             .swmr = reader->settings.swmr,
                             .fills_missing_sources =
                                 reader->settings.missing_sources == MISSING_SOURCES_FILL};
    return allocated(file->path);
}

static h5reader_status choose_backend(h5reader_file *file, uint64_t kind, backend_choice *choice) {
    const h5reader *reader = file->reader;
    const option_set *o = &reader->settings;
    int ranks = group_size(reader->group);
    if (group_rank(reader->group) == 0) {
        choice->where =
            file_system_detect(file->storage == NULL ? file->path : "", kind, o->block_size);
        file_site site = site_of(file->path, choice->where, o, ranks);
        bool automatic = strcmp(o->backend, "auto") == 0;
        memcpy(choice->backend, automatic ? registry_auction(reader, &site)->name : o->backend,
               sizeof choice->backend);
    }
    TRY(group_broadcast(reader->group, choice, sizeof *choice));
    file->site = site_of(file->path, choice->where, o, ranks);
    return H5READER_OK;
}

/* `*is_ours` tells whether the backend left the library's driver in charge. */
static h5reader_status prepare_access(const h5reader_file *file, const backend_entry *entry,
                                      h5reader_hid *access, bool *is_ours) {
    h5reader_lock_hdf5();
    *access = driver_file_access();
    h5reader_status status = *access < 0
                                 ? hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot set up its driver")
                                 : backend_set_file_access(entry, *access);
    *is_ours = status == H5READER_OK && driver_is_in_charge(*access);
    h5reader_unlock_hdf5();
    if (file->storage != NULL && status == H5READER_OK && !*is_ours) {
        return FAIL(H5READER_ERROR_UNSUPPORTED,
                    "backend '%s' has its own file driver, which cannot read a source",
                    entry->name);
    }
    return status;
}

static h5reader_status open_in_hdf5(h5reader_file *file, void *access) {
    h5reader_status status = hdf5_file_open(&file->hdf5, file->path, *(h5reader_hid *)access);
    /* A failed read is the cause, and is not tried again. */
    TRY(current_scope()->first_failure.status);
    TRY(explain_multi_file(file->path, file->storage, status));
    return file->hdf5.swmr ? hdf5_file_hold_extents(&file->hdf5) : H5READER_OK;
}

/* Collective. `status` is that of finding the backend. */
static h5reader_status open_for_backend(h5reader_file *file, const backend_entry *entry,
                                        h5reader_status status) {
    h5reader_hid access = 0;
    bool is_ours = false;
    if (status == H5READER_OK) {
        status = prepare_access(file, entry, &access, &is_ours);
    }
    status = agree_naming_file(file, status, is_ours ? 0 : hash_text(HASH_SEED, file->path));
    if (status == H5READER_OK && is_ours) {
        status = open_on_all_ranks(file);
    }
    if (status == H5READER_OK) {
        status = call_on_metadata(file, &(metadata_call){.run = open_in_hdf5, .context = &access});
    }
    hdf5_release(access);
    return status;
}

static void log_choice(const h5reader_file *file) {
    const char *reason = file->fallback_reason;
    (void)fprintf(stderr, "h5reader: %s: using %s on %s with blocks of %" PRIu64 " bytes%s%s\n",
                  file->path, h5reader_backend_name(file), file->site.base.file_system,
                  file->site.base.block_bytes, reason != NULL ? ", because " : "",
                  reason != NULL ? reason : "");
}

static h5reader_status open_created(h5reader_file *file, uint64_t kind) {
    const h5reader *reader = file->reader;
    backend_choice choice = {0};
    TRY(choose_backend(file, kind, &choice));
    const backend_entry *entry = NULL;
    h5reader_status status =
        registry_resolve(reader, choice.backend, &entry, &file->fallback_reason);
    TRY(open_for_backend(file, entry, status));
    file->is_open = true;
    if (strcmp(reader->settings.backend, "auto") == 0) {
        file->fallback_reason = reader->absence;
    }
    file->backend = delegate_open(file, entry);
    return file->backend != NULL ? H5READER_OK : h5reader_last_status();
}

/* Takes over `source`, which is NULL for a path. `status` is that of making the source. */
static h5reader_file *open_any(h5reader *reader, const char *path, uint64_t kind, storage *source,
                               h5reader_status status) {
    h5reader_file *file = NULL;
    if (status == H5READER_OK) {
        status = create_file(reader, path, &file);
    } else {
        failure_locate(path != NULL ? path : "a source", NULL);
    }
    if (file != NULL) {
        file->storage = source;
    } else {
        storage_release(source);
    }
    status = group_agree(reader->group, status,
                         hash_text(HASH_SEED, source != NULL ? "open_source" : "open_file"));
    if (status == H5READER_OK && file != NULL) {
        /* Only now is it sure that all ranks count this file. */
        file->number = atomic_fetch_add(&reader->files_opened, 1);
        status = open_created(file, kind);
    }
    if (status != H5READER_OK || file == NULL) {
        h5reader_close_file(file);
        return NULL;
    }
    if (reader->settings.verbose && group_rank(reader->group) == 0) {
        log_choice(file);
    }
    return file;
}

h5reader_file *h5reader_open_file(h5reader *reader, const char *path) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    uint64_t kind = reader->settings.file_system;
    path = path != NULL ? file_system_strip_prefix(path, &kind) : NULL;
    return open_any(reader, path, kind, NULL, H5READER_OK);
}

h5reader_file *h5reader_open_source(h5reader *reader, const char *name,
                                    const h5reader_source *source, void *context) {
    if (reader == NULL) {
        source_discard(source, context);
        h5reader_fail_null("the reader");
        return NULL;
    }
    storage *opened = NULL;
    h5reader_status status = storage_from_source(source, context, &opened);
    return open_any(reader, name, reader->settings.file_system, opened, status);
}

h5reader_file *h5reader_open_memory(h5reader *reader, const char *name, const void *image,
                                    size_t bytes) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    uint64_t kind = reader->settings.file_system;
    storage *opened = NULL;
    h5reader_status status = storage_from_memory(image, bytes, &opened);
    return open_any(reader, name, kind == FILE_SYSTEM_AUTO ? FILE_SYSTEM_LOCAL : kind, opened,
                    status);
}

static h5reader_status create_view(h5reader_file *file, h5reader_file **created) {
    h5reader *reader = h5reader_create_local(file->reader);
    TRY(allocated(reader));
    h5reader_status status = create_file(reader, file->path, created);
    h5reader_destroy(reader);
    TRY(status);
    h5reader_file *view = *created;
    view->origin = h5reader_retain_file(file);
    view->number = file->number;
    view->storage = file->storage != NULL ? storage_retain(file->storage) : NULL;
    view->meter.rank = file->meter.rank;
    view->site = (file_site){file->site.base, &view->reader->settings};
    view->site.base.rank_count = 1;
    view->site.base.collective_transfer = false;
    TRY(hdf5_file_share(&view->hdf5, &file->hdf5));
    view->is_open = true;
    const backend_entry *entry = NULL;
    TRY(registry_resolve(view->reader, h5reader_backend_name(file), &entry,
                         &view->fallback_reason));
    view->backend = delegate_open(view, entry);
    return view->backend != NULL ? H5READER_OK : h5reader_last_status();
}

h5reader_file *h5reader_open_view(h5reader_file *file, const char *group) {
    h5reader_listing *members = group != NULL ? h5reader_list_group(file, group) : NULL;
    if (file == NULL || (group != NULL && members == NULL)) {
        h5reader_fail_null("the file");
        return NULL;
    }
    h5reader_listing_free(members);
    if (file_group(file) == NULL) {
        return h5reader_retain_file(file);
    }
    h5reader_file *view = NULL;
    h5reader_status status = create_view(file, &view);
    if (agree_naming_file(file, status, call_signature(file, "view", group)) != H5READER_OK) {
        h5reader_close_file(view);
        return NULL;
    }
    return view;
}

h5reader_file *h5reader_retain_file(h5reader_file *file) {
    if (file != NULL) {
        atomic_fetch_add(&file->references, 1);
    }
    return file;
}

void h5reader_close_file(h5reader_file *file) {
    if (file == NULL || atomic_fetch_sub(&file->references, 1) > 1) {
        return;
    }
    if (file->backend != NULL && file->meter.timing) {
        log_timing(file);
    }
    delegates_close(file);
    hdf5_file_close(&file->hdf5);
    storage_release(file->storage);
    h5reader_close_file(file->origin);
    h5reader_destroy(file->reader);
    free(file->path);
    free(file);
}

const char *h5reader_backend_name(const h5reader_file *file) {
    return file != NULL && file->backend != NULL ? file->backend->entry->name : NULL;
}

const char *h5reader_fallback_reason(const h5reader_file *file) {
    return file != NULL ? file->fallback_reason : NULL;
}

h5reader *h5reader_file_reader(const h5reader_file *file) {
    return file != NULL ? file->reader : NULL;
}

const char *h5reader_file_path(const h5reader_file *file) {
    return file != NULL ? file->path : NULL;
}
