#include "hdf5/source_file.h"

#include "hdf5/mapped.h"
#include "hdf5/own_writer.h"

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

typedef struct {
    hid_t access;
    hdf5_file *file;
    uint64_t expected, last; /* identities */
    bool has_met_expected;
    failure refusal; /* of the first file that is there but does not open */
} opening;

/* Like HDF5, it goes on past a file that is no HDF5 file, but not past one that cannot be read. */
static bool try_to_open(void *context, const char *path) {
    opening *o = context;
    file_version version;
    bool exists = path_version(path, &version);
    if (!exists && o->file->has_own_driver) { /* another driver's files need not be on a disk */
        return false;
    }
    o->last = exists ? version_identity(&version) : 0;
    o->has_met_expected |= o->last == o->expected;
    driver_scope scope;
    scope_begin(&scope, o->file->meter, o->file->owner);
    h5reader_status status = scope_end(&scope, hdf5_file_open(o->file, path, o->access));
    failure_keep_first(&o->refusal, exists ? status : H5READER_OK);
    return status == H5READER_OK || (exists && status != H5READER_ERROR_FORMAT);
}

static h5reader_status outcome(const opening *o) {
    const storage *opened =
        o->file->id > 0 && o->file->has_own_driver ? driver_storage_of(o->file->id) : NULL;
    bool is_there = o->file->id > 0 || o->refusal.status != H5READER_OK;
    if ((is_there && !o->has_met_expected) ||
        (opened != NULL && opened->identity != o->last && !o->file->swmr)) {
        return fail_source_changed();
    }
    if (opened != NULL && opened->has_own_writer) {
        share_with_own_writer(o->file, opened);
    }
    if (o->file->id > 0) {
        return H5READER_OK;
    }
    TRY(failure_raise(&o->refusal));
    return FAIL(H5READER_ERROR_NOT_FOUND, "no such file");
}

h5reader_status source_file_open(const stored_dataset *d, const char *name, uint64_t *identity,
                                 hdf5_file *file) {
    *file = (hdf5_file){.generation = d->file->generation,
                        .owner = scope_new_owner(),
                        .meter = d->file->meter,
                        .has_own_driver = d->file->has_own_driver,
                        .fills_missing_sources = d->file->fills_missing_sources,
                        .swmr = d->file->swmr};
    if (is_own_file(d, name)) {
        hid_t same = H5Iget_file_id(d->id);
        file->id = same > 0 ? same : 0;
        return same > 0 ? H5READER_OK : hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    }
    opening o = {.access = H5Fget_access_plist(d->file->id),
                 .file = file,
                 .expected = *identity,
                 .has_met_expected = *identity == 0 || file->swmr};
    search_for(d, name, try_to_open, &o);
    hdf5_close(o.access);
    h5reader_status status = outcome(&o);
    if (status == H5READER_OK) {
        *identity = o.last;
    } else {
        hdf5_file_close(file);
    }
    return status;
}
