#include "hdf5/source_file.h"

#include "hdf5/own_writer.h"
#include "storage/writer_lock.h"

#include <hdf5.h>
#include <limits.h>
#include <stdio.h>

typedef struct search {
    const char *name;
    char origin[PATH_MAX]; /* the virtual dataset's folder, with its slash */
    bool (*is_found_at)(void *context, const char *path); /* true ends the search */
    void *context;
    bool is_over;
} search;

static void look_in(search *s, const char *folder, size_t length) {
    static const char origin[] = "${ORIGIN}";
    if (s->is_over) {
        return;
    }
    size_t skipped = length >= strlen(origin) && strncmp(folder, origin, strlen(origin)) == 0
                         ? strlen(origin)
                         : 0;
    char path[3 * PATH_MAX];
    const char *start = s->origin[0] != '\0' ? s->origin : "./";
    (void)snprintf(path, sizeof path, "%s%.*s%s%s", skipped > 0 ? start : "",
                   (int)(length - skipped), folder + skipped, length > 0 ? "/" : "", s->name);
    s->is_over = s->is_found_at(s->context, path);
}

static void keep_folder(char *path) {
    char *slash = strrchr(path, '/');
    *(slash != NULL ? slash + 1 : path) = '\0';
}

/* HDF5 expands ${ORIGIN} only where HDF5_VDS_PREFIX names one folder. Here each of a list may have
 * it. */
static void look_everywhere(search *s, const stored_dataset *d) {
    H5Fget_name(d->id, s->origin, sizeof s->origin - 1);
    /* A relative name goes stale when the working directory changes. */
    if (d->storage != NULL && s->origin[0] != '/' && !storage_is_at(d->storage, s->origin)) {
        storage_path(d->storage, s->origin);
    }
    keep_folder(s->origin);

    if (s->name[0] == '/') {
        look_in(s, "", 0);
        s->name = strrchr(s->name, '/') + 1;
    }
    for (const char *list = getenv("HDF5_VDS_PREFIX"); list != NULL && *list != '\0';) {
        size_t length = strcspn(list, ":");
        look_in(s, list, length);
        list += length + (list[length] == ':');
    }
    look_in(s, s->origin, strlen(s->origin));
    look_in(s, "", 0);
    if (!s->is_over && d->storage != NULL) { /* beside what a symbolic link leads to */
        storage_path(d->storage, s->origin);
        keep_folder(s->origin);
        look_in(s, s->origin, strlen(s->origin));
    }
}

static void search_for(const stored_dataset *d, const char *name,
                       bool (*is_found_at)(void *, const char *), void *context) {
    if (d->mapped->is_joined) {
        is_found_at(context, name);
    } else {
        look_everywhere(&(search){.name = name, .is_found_at = is_found_at, .context = context}, d);
    }
}

static bool is_own_file(const stored_dataset *d, const char *name) {
    return !d->mapped->is_joined && strcmp(name, ".") == 0;
}

static bool examine(void *context, const char *path) {
    found_file *found = context;
    found->exists = path_version(path, &found->version);
    (void)snprintf(found->path, sizeof found->path, "%.*s", PATH_MAX - 1, path);
    return found->exists;
}

void source_file_find(const stored_dataset *d, const char *name, found_file *found) {
    found->exists = false;
    if (!is_own_file(d, name)) {
        search_for(d, name, examine, found);
    }
}

h5reader_status fail_source_changed(void) {
    return FAIL(H5READER_ERROR_CHANGED, "the file was changed, replaced or removed after the "
                                        "dataset was opened, so open that again");
}

static hdf5_file closed_like(const hdf5_file *model) {
    return (hdf5_file){.generation = model->generation,
                       .owner = scope_new_owner(),
                       .meter = model->meter,
                       .has_own_driver = model->has_own_driver,
                       .fills_missing_sources = model->fills_missing_sources,
                       .swmr = model->swmr,
                       .access = model->access};
}

void source_file_close(source_file *file) {
    hdf5_file_close(&file->hdf5);
    storage_release(file->hdf5.storage);
    free((void *)file->hdf5.path);
    file->hdf5.storage = NULL;
    file->hdf5.path = NULL;
}

static h5reader_status open_storage(const char *path, hdf5_file *file) {
    TRY(storage_open(path, &file->storage));
    file->storage->may_grow = file->swmr;
    file->path = copy_text(path, strlen(path));
    return allocated(file->path);
}

bool source_file_reopen(const stored_dataset *d, const char *path, source_file *file) {
    failure earlier = *last_failure();
    file->hdf5 = closed_like(d->file);
    if (open_storage(path, &file->hdf5) == H5READER_OK &&
        file->hdf5.storage->identity == file->identity) {
        return true;
    }
    source_file_close(file);
    *last_failure() = earlier;
    return false;
}

/* `*identity` is 0 if there is no such file. */
static h5reader_status open_in_own_driver(const char *path, hdf5_file *file, uint64_t *identity) {
    h5reader_status status = open_storage(path, file);
    if (status != H5READER_OK) {
        file_version version;
        bool exists = status != H5READER_ERROR_NOT_FOUND && path_version(path, &version);
        *identity = exists ? version_identity(&version) : 0;
        return status;
    }
    storage *s = file->storage;
    *identity = s->identity;
    TRY(is_locked_by_writer(s) && !is_written_by_this_process(s) ? fail_locked_by_writer()
                                                                 : H5READER_OK);
    TRY(hdf5_file_run(file, NULL, NULL, NULL));
    if (s->has_own_writer) {
        share_with_own_writer(file, s);
    }
    if (!file->has_own_driver) {
        storage_release(s);
        file->storage = NULL;
    }
    return H5READER_OK;
}

/* Its files need not be on a disk. */
static h5reader_status open_in_other_driver(const stored_dataset *d, const char *path,
                                            hdf5_file *file, uint64_t *identity) {
    file_version version;
    *identity = path_version(path, &version) ? version_identity(&version) : 0;
    hid_t access = H5Fget_access_plist(d->file->id);
    h5reader_status status = hdf5_file_open(file, path, access);
    hdf5_close(access);
    return status;
}

typedef struct {
    const stored_dataset *mapped;
    source_file *file;
    uint64_t last; /* the identity of the last file that was tried */
    bool has_met_version;
    failure refusal; /* of the first file that is there but does not open */
} opening;

/* Like HDF5, it goes on past a file that is no HDF5 file, but not past one that cannot be read. */
static bool try_to_open(void *context, const char *path) {
    opening *o = context;
    hdf5_file *file = &o->file->hdf5;
    *file = closed_like(o->mapped->file);
    h5reader_status status = file->has_own_driver
                                 ? open_in_own_driver(path, file, &o->last)
                                 : open_in_other_driver(o->mapped, path, file, &o->last);
    o->has_met_version |= o->last == o->file->identity;
    if (status == H5READER_OK) {
        return true;
    }
    source_file_close(o->file);
    failure_keep_first(&o->refusal, o->last != 0 ? status : H5READER_OK);
    return o->last != 0 && status != H5READER_ERROR_FORMAT;
}

static h5reader_status open_own_file(const stored_dataset *d, hdf5_file *file) {
    *file = closed_like(d->file);
    hid_t same = H5Iget_file_id(d->id);
    if (same < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    }
    file->id = same;
    file->storage = d->storage != NULL ? storage_retain(d->storage) : NULL;
    return H5READER_OK;
}

h5reader_status source_file_open(const stored_dataset *d, const char *name, source_file *file) {
    if (is_own_file(d, name)) {
        return open_own_file(d, &file->hdf5);
    }
    opening o = {
        .mapped = d, .file = file, .has_met_version = file->identity == 0 || d->file->swmr};
    search_for(d, name, try_to_open, &o);
    bool is_open = source_file_is_open(file);
    if (!o.has_met_version && (is_open || o.refusal.status != H5READER_OK)) {
        source_file_close(file);
        return fail_source_changed();
    }
    if (!is_open) {
        TRY(failure_raise(&o.refusal));
        return FAIL(H5READER_ERROR_NOT_FOUND, "no such file");
    }
    file->identity = o.last;
    return H5READER_OK;
}
