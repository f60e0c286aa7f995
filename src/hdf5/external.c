#include "hdf5/external.h"

#include <hdf5.h>
#include <stdio.h>

#if H5_VERSION_GE(2, 0, 0)
typedef HDoff_t external_offset;
#else
typedef off_t external_offset;
#endif

static h5reader_status check_file(const stored_dataset *d, const char *folder, const char *name,
                                  uint64_t end) {
    char path[2 * PATH_MAX];
    bool is_relative = name[0] != '/' && folder[0] != '\0';
    (void)snprintf(path, sizeof path, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "",
                   name);
    storage *file = NULL;
    h5reader_status status = storage_open(path, &file);
    if (status == H5READER_OK && d->storage != NULL) {
        status = check_unchanged_since(d->storage->opened_at, storage_version(file), path);
    }
    if (status == H5READER_OK) {
        status = storage_check_holds(file, end);
    }
    storage_release(file);
    return status == H5READER_OK
               ? status
               : FAIL(status, "its external file %s: %s", path, h5reader_error_message());
}

h5reader_status external_check_holds(const stored_dataset *d, h5reader_range elements) {
    if (strcmp(d->info.layout, "external") != 0 || d->file->fills_missing_sources) {
        return H5READER_OK;
    }
    char folder[PATH_MAX] = "";
    hid_t access = H5Dget_access_plist(d->id);
    H5Pget_efile_prefix(access, folder, sizeof folder - 1);
    hdf5_close(access);

    hid_t type = H5Dget_type(d->id);
    h5reader_range bytes = {elements.begin * H5Tget_size(type), elements.end * H5Tget_size(type)};
    hdf5_close(type);

    hid_t creation = H5Dget_create_plist(d->id);
    h5reader_status status = H5READER_OK;
    uint64_t before = 0;
    for (int i = 0; i < H5Pget_external_count(creation) && status == H5READER_OK; i++) {
        char name[PATH_MAX] = "";
        external_offset offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
        uint64_t end = smaller(saturating_sum(before, size), bytes.end);
        if (end > larger(before, bytes.begin)) {
            status = check_file(d, folder, name, (uint64_t)offset + (end - before));
        }
        before = saturating_sum(before, size);
    }
    hdf5_close(creation);
    return status;
}
