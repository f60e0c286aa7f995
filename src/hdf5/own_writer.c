#include "hdf5/own_writer.h"

#include "base/linux.h"

#include <hdf5.h>

/* A handle of MPI-IO is left alone, since closing another one of it would be collective. Parallel
 * HDF5 keeps no values in its caches. */
static bool writes_to(hid_t file, const storage *s) {
    unsigned intent = 0;
    if (H5Fget_intent(file, &intent) < 0 || (intent & H5F_ACC_RDWR) == 0) {
        return false;
    }
    hid_t access = H5Fget_access_plist(file);
    hid_t driver = H5Pget_driver(access);
    hdf5_close(access);
    char path[PATH_MAX] = "";
    int *descriptor = NULL;
    if (driver == H5FD_SEC2 && H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor) >= 0) {
        descriptor_alias(*descriptor, path);
    } else if (driver == H5FD_STDIO || driver == H5FD_CORE) {
        H5Fget_name(file, path, sizeof path - 1);
    }
    return storage_is_at(s, path);
}

void share_with_own_writer(hdf5_file *file, const storage *s) {
    ssize_t count = s != NULL && s->file != NULL ? H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE) : 0;
    hid_t *ids = count > 1 ? malloc((size_t)count * sizeof *ids) : NULL;
    count = ids != NULL ? H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, (size_t)count, ids) : 0;
    hid_t shared = H5I_INVALID_HID;
    for (ssize_t i = 0; i < count && shared < 0; i++) {
        shared = writes_to(ids[i], s) ? H5Freopen(ids[i]) : shared;
    }
    free(ids);
    if (shared >= 0) {
        hdf5_close(file->id);
        file->id = shared;
        file->has_own_driver = false;
    }
}
