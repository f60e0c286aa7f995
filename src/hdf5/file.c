#include "hdf5/file.h"

#include "storage/multi_file.h"

#include <hdf5.h>
#include <string.h>

static bool failure_says(const char *text) {
    return strstr(h5reader_error_message(), text) != NULL;
}

static h5reader_status open_id(const char *path, hid_t file_access, bool swmr, hid_t *opened) {
    hid_t id = H5Fopen(path, H5F_ACC_RDONLY | (swmr ? H5F_ACC_SWMR_READ : 0), file_access);
    if (id >= 0) {
        *opened = id;
        return H5READER_OK;
    }
    h5reader_status status = hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    if (failure_says("signature not found")) {
        return FAIL(status, "not an HDF5 file");
    }
    if (failure_says("truncated file")) {
        return FAIL(H5READER_ERROR_IO, "the file is truncated: it is shorter than its header says");
    }
    if (failure_says("already open for")) {
        return FAIL(
            status, "it is flagged as already open for writing; %s",
            swmr
                ? "that writer is not in SWMR mode, and if it has died, h5clear -s removes the flag"
                : "if the writer uses SWMR, set swmr=true, and if it has died, h5clear -s removes "
                  "the flag");
    }
    return status;
}

h5reader_status hdf5_file_open(hdf5_file *file, const char *path, h5reader_hid file_access) {
    file->generation = hdf5_generation();
    file->has_own_driver = driver_is_in_charge(file_access);
    file->held_datasets = (buffer){0};
    file->paths = (path_table){0};
    file->folder = (buffer){0};
    file->folder_id = 0;
    return open_id(path, file_access, file->swmr, &file->id);
}

static void forget_folder(hdf5_file *file) {
    hdf5_close(file->folder_id);
    file->folder_id = 0;
    file->folder.size = 0;
}

h5reader_status hdf5_file_ready(hdf5_file *file) {
    if (file->id > 0 && !file->read_failed) {
        return H5READER_OK;
    }
    driver_scope *scope = current_scope();
    scope->owner = file->read_failed ? scope_new_owner() : scope->owner;
    hid_t access = file->access > 0 ? file->access : driver_plain_access();
    if (access < 0) {
        return hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot set up its driver");
    }
    hid_t old = file->id;
    scope->next_open = file->storage;
    h5reader_status status = open_id(file->path, access, file->swmr, &file->id);
    scope->next_open = NULL;
    if (status != H5READER_OK) { /* a failed read is the cause, and is not tried again */
        TRY(scope->first_failure.status);
        return explain_multi_file(file->path, file->storage, status);
    }
    forget_folder(file);
    hdf5_close(old);
    file->read_failed = false;
    return H5READER_OK;
}

h5reader_status hdf5_file_run(hdf5_file *file, journal *j, h5reader_status (*work)(void *context),
                              void *context) {
    TRY(hdf5_check_alive(file->generation));
    driver_scope scope;
    h5reader_lock_hdf5();
    scope_begin(&scope, file->meter, file->owner);
    scope.all_metadata = true;
    scope.journal = j;
    h5reader_status status = hdf5_file_ready(file);
    status = scope_end(&scope, status == H5READER_OK && work != NULL ? work(context) : status);
    file->read_failed |= scope.first_failure.status != H5READER_OK;
    h5reader_unlock_hdf5();
    return status;
}

void hdf5_file_follow(hdf5_file *file, const hdf5_file *origin) {
    file->generation = origin->generation;
    file->has_own_driver = origin->has_own_driver;
    file->path = origin->path;
    file->storage = origin->storage;
    file->access = origin->access;
    if (origin->id > 0 && !origin->read_failed && origin->generation == hdf5_generation()) {
        h5reader_lock_hdf5();
        file->owner = origin->owner;
        file->id = H5Iinc_ref(origin->id) > 0 ? origin->id : 0;
        h5reader_unlock_hdf5();
    }
}

static bool can_grow(hid_t dataset) {
    hsize_t shape[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int axes = H5Sget_simple_extent_dims(space, shape, limits);
    hdf5_close(space);
    return axes > 0 && memcmp(shape, limits, (size_t)axes * sizeof *shape) != 0;
}

static herr_t hold_dataset(hid_t root, const char *name, const H5L_info_t *link, void *held) {
    hid_t dataset =
        link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : H5I_INVALID_HID;
    bool is_wanted = dataset >= 0 && can_grow(dataset);
    if (is_wanted && scope_note(buffer_append(held, &dataset, sizeof dataset)) == H5READER_OK) {
        return 0;
    }
    hdf5_close(dataset);
    return is_wanted ? -1 : 0;
}

h5reader_status hdf5_file_hold_extents(hdf5_file *file) {
    return H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, hold_dataset, &file->held_datasets) < 0
               ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list its datasets")
               : H5READER_OK;
}

void hdf5_file_close(hdf5_file *file) {
    if (file->generation == hdf5_generation()) {
        const hid_t *held = file->held_datasets.data;
        for (size_t i = 0; i < file->held_datasets.size / sizeof *held; i++) {
            hdf5_release(held[i]);
        }
        hdf5_release(file->folder_id);
        hdf5_release(file->id);
    }
    buffer_free(&file->folder);
    buffer_free(&file->held_datasets);
    path_table_free(&file->paths);
    file->id = file->folder_id = 0;
}

/* A group in another file is not kept, so that a caller can still see the link being followed. */
static void open_folder(hdf5_file *file) {
    uint64_t earlier = current_scope()->files_opened;
    file->folder_id = H5Gopen2(file->id, file->folder.data, H5P_DEFAULT);
    if (current_scope()->files_opened != earlier) {
        hdf5_close(file->folder_id);
        file->folder_id = H5I_INVALID_HID;
    }
}

h5reader_hid hdf5_near(hdf5_file *file, const char **path) {
    const char *slash = strrchr(*path, '/');
    if (slash == NULL || slash == *path || slash[1] == '\0') {
        return file->id;
    }
    size_t length = (size_t)(slash - *path);
    if (file->folder.size != length + 1 || memcmp(file->folder.data, *path, length) != 0) {
        forget_folder(file);
        char *folder =
            scope_note(allocated(buffer_extend(&file->folder, length + 1))) == H5READER_OK
                ? file->folder.data
                : NULL;
        if (folder != NULL) {
            memcpy(folder, *path, length);
            folder[length] = '\0';
        }
        return file->id;
    }
    if (file->folder_id == 0) {
        open_folder(file);
    }
    *path = file->folder_id > 0 ? slash + 1 : *path;
    return file->folder_id > 0 ? file->folder_id : file->id;
}

/* False if the link cannot be followed. */
static bool follow(hid_t group, const char *name, h5reader_object_kind *kind) {
    object_place place;
    bool found = locate_named(group, name, &place);
    *kind = found ? place.kind : H5READER_OBJECT_OTHER;
    return found;
}

/* All of the path before its last name is known to be a group. */
static h5reader_status find_last_name(hid_t file, const char *path, bool more_follow,
                                      h5reader_object_kind *kind) {
    htri_t exists = H5Lexists(file, path, H5P_DEFAULT);
    *kind = H5READER_OBJECT_ABSENT;
    if (exists < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "a group on the way to it is damaged");
    }
    if (exists == 0 || follow(file, path, kind)) {
        return H5READER_OK;
    }
    H5L_info_t link;
    if (H5Lget_info(file, path, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) {
        return FAIL(H5READER_ERROR_FORMAT, "the header of '%s' is damaged", path);
    }
    /* What lies behind a broken link is unknown, which is not the same as absent. */
    return more_follow ? FAIL(H5READER_ERROR_NOT_FOUND, "the link '%s' leads nowhere", path)
                       : H5READER_OK;
}

h5reader_status hdf5_find_object(const hdf5_file *file, const char *path,
                                 h5reader_object_kind *kind) {
    if (strstr(path, "/.") == NULL && follow(file->id, path, kind)) {
        return H5READER_OK;
    }
    /* Only a walk from the root tells an absent object from a damaged one. */
    char *prefix = copy_text(path, strlen(path));
    h5reader_status status = allocated(prefix);
    *kind = H5READER_OBJECT_GROUP;
    for (size_t at = strspn(path, "/"); status == H5READER_OK && path[at] != '\0';) {
        size_t end = at + strcspn(path + at, "/");
        size_t next = end + strspn(path + end, "/");
        if (*kind != H5READER_OBJECT_GROUP) {
            *kind = H5READER_OBJECT_ABSENT;
        } else if (end - at != 1 || path[at] != '.') {
            prefix[end] = '\0';
            status = find_last_name(file->id, prefix, path[next] != '\0', kind);
            prefix[end] = path[end];
        }
        at = next;
    }
    free(prefix);
    return status;
}

static const char *const kind_names[] = {[H5READER_OBJECT_GROUP] = "group",
                                         [H5READER_OBJECT_DATASET] = "dataset",
                                         [H5READER_OBJECT_OTHER] = "object"};

h5reader_status refuse_object(h5reader_object_kind found, h5reader_object_kind expected) {
    if (found == H5READER_OBJECT_ABSENT) {
        return FAIL(H5READER_ERROR_NOT_FOUND, "no such %s", kind_names[expected]);
    }
    return FAIL(H5READER_ERROR_TYPE, "it is a %s, not a %s",
                found == H5READER_OBJECT_OTHER ? "named type" : kind_names[found],
                kind_names[expected]);
}

h5reader_status refuse_attribute(const char *name) {
    return FAIL(H5READER_ERROR_NOT_FOUND, "no such attribute '%s'", name);
}

h5reader_status hdf5_explain_refusal(const hdf5_file *file, const char *path,
                                     h5reader_object_kind expected) {
    hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    TRY(hdf5_find_object(file, path, &kind));
    h5reader_object_kind ignored = H5READER_OBJECT_ABSENT;
    if (kind == H5READER_OBJECT_OTHER && !follow(file->id, path, &ignored)) {
        return FAIL(H5READER_ERROR_NOT_FOUND, "no such %s: the link leads nowhere",
                    kind_names[expected]);
    }
    bool fits = kind == expected || expected == H5READER_OBJECT_OTHER;
    return kind != H5READER_OBJECT_ABSENT && fits ? H5READER_ERROR_FORMAT
                                                  : refuse_object(kind, expected);
}
