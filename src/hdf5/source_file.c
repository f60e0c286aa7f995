#include "hdf5/source_file.h"

#include <errno.h>
#include <hdf5.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *name;
    char origin[PATH_MAX]; /* the virtual dataset's folder, with its slash */
    hid_t access;
    hdf5_file *file;
    failure refusal; /* of the first file that is there but does not open */
} search;

/* Like HDF5, it goes on past a file that is no HDF5 file, but not past one that cannot be read. */
static bool is_over(const search *s) {
    return s->file->id > 0 ||
           (s->refusal.status != H5READER_OK && s->refusal.status != H5READER_ERROR_FORMAT);
}

static void try_path(search *s, const char *path) {
    bool is_absent = access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
    if (is_over(s) || (is_absent && s->file->has_own_driver)) {
        return;
    }
    driver_scope scope;
    scope_begin(&scope, s->file->meter, s->file->owner);
    h5reader_status status = scope_end(&scope, hdf5_file_open(s->file, path, s->access));
    if (!is_absent) { /* another driver's files need not be in the file system */
        failure_keep_first(&s->refusal, status);
    }
}

static void look_in(search *s, const char *folder, size_t length) {
    static const char origin[] = "${ORIGIN}";
    if (is_over(s)) {
        return;
    }
    size_t skipped = length >= strlen(origin) && strncmp(folder, origin, strlen(origin)) == 0
                         ? strlen(origin)
                         : 0;
    char path[3 * PATH_MAX];
    const char *start = s->origin[0] != '\0' ? s->origin : "./";
    (void)snprintf(path, sizeof path, "%s%.*s%s%s", skipped > 0 ? start : "",
                   (int)(length - skipped), folder + skipped, length > 0 ? "/" : "", s->name);
    try_path(s, path);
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
    if (!is_over(s) && d->storage != NULL) { /* beside what a symbolic link leads to */
        storage_path(d->storage, s->origin);
        keep_folder(s->origin);
        look_in(s, s->origin, strlen(s->origin));
    }
}

h5reader_status source_file_open(const stored_dataset *d, const char *name, bool searches,
                                 hdf5_file *file) {
    *file = (hdf5_file){.generation = d->file->generation,
                        .owner = scope_new_owner(),
                        .meter = d->file->meter,
                        .has_own_driver = d->file->has_own_driver,
                        .fills_missing_sources = d->file->fills_missing_sources,
                        .swmr = d->file->swmr};
    if (searches && strcmp(name, ".") == 0) {
        hid_t same = H5Iget_file_id(d->id);
        file->id = same > 0 ? same : 0;
        return same > 0 ? H5READER_OK : hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    }
    search s = {.name = name, .access = H5Fget_access_plist(d->file->id), .file = file};
    if (searches) {
        look_everywhere(&s, d);
    } else {
        try_path(&s, name);
    }
    hdf5_close(s.access);
    if (file->id > 0) {
        return H5READER_OK;
    }
    TRY(failure_raise(&s.refusal));
    return FAIL(H5READER_ERROR_NOT_FOUND, "no such file");
}
