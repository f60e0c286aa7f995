#include "hdf5/source_file.h"

#include <hdf5.h>
#include <limits.h>
#include <stdio.h>

typedef struct {
    const char *name;
    char origin[PATH_MAX]; /* the virtual dataset's folder, with its slash */
    hid_t access, found;
} search;

static void look_in(search *s, const char *folder, size_t length) {
    static const char origin[] = "${ORIGIN}";
    if (s->found >= 0) {
        return;
    }
    size_t skipped = length >= strlen(origin) && strncmp(folder, origin, strlen(origin)) == 0
                         ? strlen(origin)
                         : 0;
    char path[3 * PATH_MAX];
    const char *start = s->origin[0] != '\0' ? s->origin : ".";
    (void)snprintf(path, sizeof path, "%s%.*s%s%s", skipped > 0 ? start : "",
                   (int)(length - skipped), folder + skipped, length > 0 ? "/" : "", s->name);
    s->found = H5Fopen(path, H5F_ACC_RDONLY, s->access);
}

static void keep_folder(char *path) {
    char *slash = strrchr(path, '/');
    *(slash != NULL ? slash + 1 : path) = '\0';
}

h5reader_hid source_file_open(const stored_dataset *d, const char *name) {
    if (strcmp(name, ".") == 0) {
        return H5Iget_file_id(d->id);
    }
    search s = {.name = name, .access = H5Fget_access_plist(d->file->id), .found = H5I_INVALID_HID};
    H5Fget_name(d->id, s.origin, sizeof s.origin - 1);
    /* A relative name goes stale when the working directory changes. */
    if (d->storage != NULL && s.origin[0] != '/' && !storage_is_at(d->storage, s.origin)) {
        storage_path(d->storage, s.origin);
    }
    keep_folder(s.origin);

    if (name[0] == '/') {
        look_in(&s, "", 0);
        s.name = strrchr(name, '/') + 1;
    }
    for (const char *list = getenv("HDF5_VDS_PREFIX"); list != NULL && *list != '\0';) {
        size_t length = strcspn(list, ":");
        look_in(&s, list, length);
        list += length + (list[length] == ':');
    }
    look_in(&s, s.origin, strlen(s.origin));
    look_in(&s, "", 0);
    if (s.found < 0 && d->storage != NULL) { /* beside what a symbolic link leads to */
        storage_path(d->storage, s.origin);
        keep_folder(s.origin);
        look_in(&s, s.origin, strlen(s.origin));
    }
    hdf5_close(s.access);
    return s.found;
}
