#include "api/file.h"

#include "api/metadata.h"
#include "api/shared_file.h"
#include "api/statistics.h"
#include "base/linux.h"
#include "hdf5/own_writer.h"
#include "storage/writer_lock.h"

#include <inttypes.h>
#include <stdio.h>

/* What rank 0 finds out for all. */
typedef struct {
    file_system where;
    char backend[BACKEND_NAME_CAPACITY];
    bool has_own_driver; /* the backend left the library's in charge */
    first_file first;
} file_opening;

h5reader_status file_create(h5reader *reader, const char *path, h5reader_file **created) {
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
    file->hdf5 = (hdf5_file){.generation = hdf5_generation(),
                             .owner = scope_new_owner(),
                             .meter = &file->meter,
                             .swmr = reader->settings.swmr,
                             .fills_missing_sources =
                                 reader->settings.missing_sources == MISSING_SOURCES_FILL,
                             .path = file->path};
    return allocated(file->path);
}

/* A backend that sets nothing needs no list of its own, and so no call to HDF5. */
static h5reader_status prepare_access(h5reader_file *file, const backend_entry *entry) {
    hdf5_file *hdf5 = &file->hdf5;
    hdf5->has_own_driver = entry->table.set_file_access == NULL;
    if (hdf5->has_own_driver) {
        return H5READER_OK;
    }
    h5reader_lock_hdf5();
    hdf5->access = driver_file_access();
    h5reader_status status = hdf5->access < 0
                                 ? hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot set up its driver")
                                 : backend_set_file_access(entry, hdf5->access);
    hdf5->has_own_driver = status == H5READER_OK && driver_is_in_charge(hdf5->access);
    h5reader_unlock_hdf5();
    if (file->storage != NULL && status == H5READER_OK && !hdf5->has_own_driver) {
        return FAIL(H5READER_ERROR_UNSUPPORTED,
                    "backend '%s' has its own file driver, which cannot read a source",
                    entry->name);
    }
    return status;
}

static metadata_sharing sharing_for(const h5reader_file *file) {
    const option_set *o = &file->reader->settings;
    /* Under a SWMR writer, ranks that read for themselves would see different extents. */
    if (group_size(file_group(file)) == 1 || !(o->collective_metadata || o->swmr)) {
        return SHARES_NOTHING;
    }
    return o->swmr || file->keeps_handles ? SHARES_JOURNALS : SHARES_DESCRIPTIONS;
}

static h5reader_status prepare_for_backend(h5reader_file *file, const file_opening *o,
                                           const backend_entry **entry) {
    const h5reader *reader = file->reader;
    file->site = site_of(file->path, o->where, &reader->settings, group_size(reader->group));
    TRY(registry_resolve(reader, o->backend, entry, &file->fallback_reason));
    TRY(prepare_access(file, *entry));
    file->keeps_handles = backend_opens_together(*entry);
    file->sharing = sharing_for(file);
    if (reader->group == NULL || !file->hdf5.has_own_driver) {
        return H5READER_OK;
    }
    char name[PATH_MAX];
    absolute_name(file->path, name);
    file->hdf5.path = file->absolute_path = copy_text(name, strlen(name));
    return allocated(file->absolute_path);
}

static void attach_storage(h5reader_file *file) {
    file->hdf5.storage = file->storage;
    file->unshared = file->hdf5;
    file->unshared.owner = scope_new_owner();
}

/* Follows HDF5's own opening of the file. */
static h5reader_status finish_opening(h5reader_file *file, void *context) {
    (void)context;
    if (group_size(file_group(file)) == 1) {
        share_with_own_writer(&file->hdf5, file->storage);
        file->hdf5.storage = file->hdf5.has_own_driver ? file->storage : NULL;
    }
    return file->hdf5.swmr ? hdf5_file_hold_extents(&file->hdf5) : H5READER_OK;
}

/* Where descriptions are shared, HDF5 opens the file on rank 0 alone. */
static bool opens_on_first_alone(const h5reader_file *file, const file_opening *o) {
    return file->sharing == SHARES_DESCRIPTIONS && !o->first.is_locked;
}

static h5reader_status open_on_first_rank(h5reader_file *file, uint64_t kind, file_opening *o,
                                          const backend_entry **entry) {
    const h5reader *reader = file->reader;
    const option_set *settings = &reader->settings;
    o->where =
        file_system_detect(file->storage == NULL ? file->path : "", kind, settings->block_size);
    file_site site = site_of(file->path, o->where, settings, group_size(reader->group));
    (void)snprintf(o->backend, sizeof o->backend, "%s", backend_pick(reader, &site));
    TRY(prepare_for_backend(file, o, entry));
    o->has_own_driver = file->hdf5.has_own_driver;
    TRY(o->has_own_driver ? open_first(file, &o->first) : H5READER_OK);
    attach_storage(file);
    return opens_on_first_alone(file, o) ? hdf5_file_run(&file->unshared, NULL, NULL, NULL)
                                         : H5READER_OK;
}

/* Collective, but its status is this rank's own. */
static h5reader_status follow_first_rank(h5reader_file *file, const file_opening *o,
                                         const backend_entry **entry, uint64_t *findings) {
    bool is_first = group_rank(file_group(file)) == 0;
    failure first_failure;
    first_failure.status = H5READER_OK;
    failure_keep_first(&first_failure,
                       is_first ? H5READER_OK : prepare_for_backend(file, o, entry));
    if (o->has_own_driver) {
        failure_keep_first(&first_failure, open_after_first(file, &o->first, findings));
    }
    if (!is_first) {
        attach_storage(file);
    }
    TRY(failure_raise(&first_failure));
    return backend_opens_together(*entry) ? H5READER_OK : backend_open(file, *entry);
}

/* Samples cannot show that copies are equal. So no rank takes data or metadata from another. */
static h5reader_status keep_to_own_copies(h5reader_file *file) {
    file->has_copies = true;
    file->sharing = SHARES_NOTHING;
    file->site.base.collective_transfer = false;
    delegates_close(file); /* they were opened to read together */
    file->backend = NULL;
    hdf5_file_close(&file->unshared);
    return compare_copies(file, file->storage);
}

/* Collective, once all ranks have rank 0's findings. */
static h5reader_status open_on_all_ranks(h5reader_file *file, const file_opening *o,
                                         const backend_entry *entry) {
    uint64_t findings[FINDING_COUNT] = {0};
    h5reader_status status = follow_first_rank(file, o, &entry, findings);
    TRY(group_agree_on(file_group(file), blame_file(file, status),
                       file->hdf5.has_own_driver ? 0 : hash_text(HASH_SEED, file->path), findings,
                       FINDING_COUNT));
    /* A lock does not count if one of the ranks is the writer. */
    TRY(blame_file(file, o->first.is_locked && !findings[IS_THE_WRITER] ? fail_locked_by_writer()
                                                                        : H5READER_OK));
    if (findings[IS_THE_WRITER]) {
        file->storage->has_own_writer = true;
    }
    TRY(findings[HAS_A_COPY] ? keep_to_own_copies(file) : H5READER_OK);
    if (file->backend == NULL && !backend_opens_together(entry)) {
        status = backend_open(file, entry);
    }
    if (!opens_on_first_alone(file, o)) {
        TRY(call_on_metadata(file, &(metadata_call){.run = finish_opening, .status = status}));
    }
    return backend_opens_together(entry) ? backend_open(file, entry) : H5READER_OK;
}

static void log_choice(const h5reader_file *file) {
    const char *reason = file->fallback_reason;
    (void)fprintf(stderr, "h5reader: %s: using %s on %s with blocks of %" PRIu64 " bytes%s%s\n",
                  file->path, h5reader_backend_name(file), file->site.base.file_system,
                  file->site.base.block_bytes, reason != NULL ? ", because " : "",
                  reason != NULL ? reason : "");
}

/* Takes over `source`, which is NULL for a path. `status` is that of making the source. */
static h5reader_file *open_any(h5reader *reader, const char *path, uint64_t kind, storage *source,
                               h5reader_status status) {
    h5reader_file *file = NULL;
    if (status == H5READER_OK) {
        status = file_create(reader, path, &file);
    } else {
        failure_locate(path != NULL ? path : "a source", NULL);
    }
    if (file != NULL) {
        file->storage = source;
    } else {
        storage_release(source);
    }
    file_opening o = {0};
    const backend_entry *entry = NULL;
    if (status == H5READER_OK && file != NULL && group_rank(reader->group) == 0) {
        status = blame_file(file, open_on_first_rank(file, kind, &o, &entry));
    }
    size_t size = offsetof(file_opening, first.node) + node_file_size(&o.first.node);
    status = group_agree_with(reader->group, status,
                              hash_text(HASH_SEED, source != NULL ? "open_source" : "open_file"),
                              NULL, 0, &o, sizeof o, &size);
    if (status == H5READER_OK && file != NULL) {
        /* Only now is it sure that all ranks count this file. */
        file->number = atomic_fetch_add(&reader->files_opened, 1);
        status = open_on_all_ranks(file, &o, entry);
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
    hdf5_file_close(&file->unshared);
    if (file->origin == NULL && file->hdf5.generation == hdf5_generation()) {
        hdf5_release(file->hdf5.access);
    }
    catalog_free(&file->read_ahead);
    storage_release(file->storage);
    h5reader_close_file(file->origin);
    h5reader_destroy(file->reader);
    free(file->absolute_path);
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
