#include "hdf5/virtual.h"

#include <hdf5.h>
#include <limits.h>
#include <stdio.h>

/* `unchecked_sources` holds, for each mapping, its bounds on each axis. Emptying the first marks it
 * as checked. */
static h5reader_range *bounds_of(const stored_dataset *d, size_t mapping) {
    return (h5reader_range *)d->unchecked_sources.data + mapping * d->geometry.axis_count;
}

h5reader_status virtual_list_sources(stored_dataset *d, h5reader_hid creation) {
    size_t count = 0;
    if (d->file->fills_missing_sources || H5Pget_virtual_count(creation, &count) < 0) {
        return H5READER_OK;
    }
    size_t axes = d->geometry.axis_count;
    TRY(allocated(buffer_extend(&d->unchecked_sources, count * axes * sizeof(h5reader_range))));
    for (size_t mapping = 0; mapping < count; mapping++) {
        hsize_t first[H5S_MAX_RANK] = {0};
        hsize_t last[H5S_MAX_RANK] = {0};
        hid_t space = H5Pget_virtual_vspace(creation, mapping);
        bool selects = H5Sget_select_bounds(space, first, last) >= 0;
        for (size_t k = 0; k < axes; k++) {
            uint64_t end = smaller(saturating_sum(last[k], 1), d->geometry.shape[k]);
            bounds_of(d, mapping)[k] = (h5reader_range){first[k], selects ? end : 0};
        }
        hdf5_close(space);
    }
    return H5READER_OK;
}

static bool may_touch(const stored_dataset *d, const region *wanted, const h5reader_range *bounds) {
    for (size_t k = 0; k < d->geometry.axis_count; k++) {
        bool is_whole = wanted == NULL || k >= wanted->axis_count;
        axis a = is_whole ? axis_of_range(0, d->geometry.shape[k]) : wanted->axes[k];
        h5reader_range mapped = {bounds[k].begin * a.scale, bounds[k].end * a.scale};
        uint64_t run = axis_run_from(&a, mapped.begin);
        if (run == a.count || larger(axis_start(&a, run), mapped.begin) >= mapped.end) {
            return false;
        }
    }
    return true;
}

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
    char origin[PATH_MAX]; /* the virtual dataset's folder, with its slash */
    hid_t access;
} source;

static bool holds_dataset(hid_t file, const char *name) {
    hid_t dataset = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, name, H5P_DEFAULT);
    hdf5_close(dataset);
    hdf5_close(file);
    return dataset >= 0;
}

static bool found_in(const source *s, const char *folder, size_t length, const char *name) {
    static const char origin[] = "${ORIGIN}";
    size_t skipped = length >= strlen(origin) && strncmp(folder, origin, strlen(origin)) == 0
                         ? strlen(origin)
                         : 0;
    char path[3 * PATH_MAX];
    const char *start = s->origin[0] != '\0' ? s->origin : ".";
    (void)snprintf(path, sizeof path, "%s%.*s%s%s", skipped > 0 ? start : "",
                   (int)(length - skipped), folder + skipped, length > 0 ? "/" : "", name);
    return holds_dataset(H5Fopen(path, H5F_ACC_RDONLY, s->access), s->dataset);
}

/* Searches the places that HDF5 does. `origin` starts as a file's path. */
static bool found_near(source *s) {
    char *slash = strrchr(s->origin, '/');
    *(slash != NULL ? slash + 1 : s->origin) = '\0';
    const char *name = s->file;
    if (name[0] == '/') {
        if (found_in(s, "", 0, name)) {
            return true;
        }
        name = strrchr(name, '/') + 1;
    }
    for (const char *list = getenv("HDF5_VDS_PREFIX"); list != NULL && *list != '\0';) {
        size_t length = strcspn(list, ":");
        if (found_in(s, list, length, name)) {
            return true;
        }
        list += length + (list[length] == ':');
    }
    return found_in(s, s->origin, strlen(s->origin), name) || found_in(s, "", 0, name);
}

/* Makes "%%" one "%". False for a numbered pattern, which by design ends at a missing source. */
static bool unescape(char *name) {
    for (char *mark = strchr(name, '%'); mark != NULL; mark = strchr(mark + 1, '%')) {
        if (mark[1] != '%') {
            return false;
        }
        memmove(mark, mark + 1, strlen(mark));
    }
    return true;
}

static h5reader_status check_source(const stored_dataset *d, hid_t creation, size_t mapping) {
    source s = {0};
    H5Pget_virtual_filename(creation, mapping, s.file, sizeof s.file - 1);
    H5Pget_virtual_dsetname(creation, mapping, s.dataset, sizeof s.dataset - 1);
    if (!unescape(s.file) || !unescape(s.dataset)) {
        return H5READER_OK;
    }
    bool found = false;
    if (strcmp(s.file, ".") == 0) {
        found = holds_dataset(H5Iget_file_id(d->id), s.dataset);
    } else {
        /* Beside the file as it was named, then beside what that name links to. */
        s.access = H5Fget_access_plist(d->file->id);
        H5Fget_name(d->id, s.origin, sizeof s.origin - 1);
        found = found_near(&s);
        if (!found && d->storage != NULL) {
            storage_path(d->storage, s.origin);
            found = found_near(&s);
        }
        hdf5_close(s.access);
    }
    return found ? H5READER_OK
                 : FAIL(H5READER_ERROR_NOT_FOUND,
                        "its source '%s' in '%s' is missing; the option missing_sources=fill reads "
                        "fill values there",
                        s.dataset, s.file);
}

h5reader_status virtual_check_sources(stored_dataset *d, const region *wanted) {
    size_t count = d->unchecked_sources.size / sizeof(h5reader_range) / d->geometry.axis_count;
    if (count == 0) {
        return H5READER_OK;
    }
    TRY(hdf5_check_alive(d->file->generation));
    watch w;
    h5reader_lock_hdf5();
    watch_begin(&w, d->file->meter, d->file->owner);
    h5reader_status status = H5READER_OK;
    hid_t creation = H5I_INVALID_HID;
    for (size_t mapping = 0; mapping < count && status == H5READER_OK; mapping++) {
        h5reader_range *bounds = bounds_of(d, mapping);
        if (may_touch(d, wanted, bounds)) {
            creation = creation > 0 ? creation : H5Dget_create_plist(d->id);
            status = check_source(d, creation, mapping);
            bounds->end = status == H5READER_OK ? 0 : bounds->end;
        }
    }
    hdf5_close(creation);
    status = watch_end(&w, status);
    h5reader_unlock_hdf5();
    return status;
}
