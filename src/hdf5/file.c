#include "hdf5/file.h"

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
    return open_id(path, file_access, file->swmr, &file->id);
}

h5reader_status hdf5_file_share(hdf5_file *file, const hdf5_file *open) {
    TRY(hdf5_check_alive(open->generation));
    h5reader_lock_hdf5();
    file->generation = open->generation;
    file->owner = open->owner;
    file->has_own_driver = open->has_own_driver;
    file->read_failed = open->read_failed;
    file->id = open->id > 0 && H5Iinc_ref(open->id) > 0 ? open->id : 0;
    h5reader_unlock_hdf5();
    return H5READER_OK;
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

h5reader_status hdf5_file_reopen(hdf5_file *file, const char *path) {
    hid_t old = file->id;
    hid_t access = H5Fget_access_plist(old);
    h5reader_status status = open_id(path, access, file->swmr, &file->id);
    hdf5_close(access);
    hdf5_close(status == H5READER_OK ? old : H5I_INVALID_HID);
    return status;
}

void hdf5_file_close(hdf5_file *file) {
    if (file->generation == hdf5_generation()) {
        const hid_t *held = file->held_datasets.data;
        for (size_t i = 0; i < file->held_datasets.size / sizeof *held; i++) {
            hdf5_release(held[i]);
        }
        hdf5_release(file->id);
    }
    buffer_free(&file->held_datasets);
    path_table_free(&file->paths);
    file->id = 0;
}

/* False if the link cannot be followed. */
static bool follow(hid_t group, const char *name, h5reader_object_kind *kind) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    herr_t result = H5Oget_info_by_name3(group, name, &info, H5O_INFO_BASIC, H5P_DEFAULT);
#else
    H5O_info_t info;
    herr_t result = H5Oget_info_by_name2(group, name, &info, H5O_INFO_BASIC, H5P_DEFAULT);
#endif
    *kind = H5READER_OBJECT_OTHER;
    if (result >= 0 && info.type == H5O_TYPE_GROUP) {
        *kind = H5READER_OBJECT_GROUP;
    } else if (result >= 0 && info.type == H5O_TYPE_DATASET) {
        *kind = H5READER_OBJECT_DATASET;
    }
    return result >= 0;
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

h5reader_status hdf5_explain_refusal(const hdf5_file *file, const char *path,
                                     h5reader_object_kind expected) {
    static const char *const names[] = {[H5READER_OBJECT_GROUP] = "group",
                                        [H5READER_OBJECT_DATASET] = "dataset",
                                        [H5READER_OBJECT_OTHER] = "object"};
    hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    TRY(hdf5_find_object(file, path, &kind));
    h5reader_object_kind ignored = H5READER_OBJECT_ABSENT;
    if (kind == H5READER_OBJECT_ABSENT) {
        return FAIL(H5READER_ERROR_NOT_FOUND, "no such %s", names[expected]);
    }
    if (kind == H5READER_OBJECT_OTHER && !follow(file->id, path, &ignored)) {
        return FAIL(H5READER_ERROR_NOT_FOUND, "no such %s: the link leads nowhere",
                    names[expected]);
    }
    if (kind != expected && expected != H5READER_OBJECT_OTHER) {
        return FAIL(H5READER_ERROR_TYPE, "it is a %s, not a %s",
                    kind == H5READER_OBJECT_OTHER ? "named type" : names[kind], names[expected]);
    }
    return H5READER_ERROR_FORMAT;
}

typedef struct {
    buffer names;
    h5reader_status status;
} collection;

static herr_t collect(collection *c, const char *name) {
    char *copy = copy_text(name, strlen(name));
    c->status =
        copy != NULL ? buffer_append(&c->names, (void *)&copy, sizeof copy) : H5READER_ERROR_MEMORY;
    if (c->status != H5READER_OK) {
        free(copy);
        return -1;
    }
    return 0;
}

static herr_t collect_link(hid_t group, const char *name, const H5L_info_t *info, void *c) {
    (void)group;
    (void)info;
    return collect(c, name);
}

static herr_t collect_attribute(hid_t object, const char *name, const H5A_info_t *info, void *c) {
    (void)object;
    (void)info;
    return collect(c, name);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static h5reader_status fill_listing(hid_t object, listing_kind what, h5reader_listing *listing) {
    collection c = {0};
    herr_t result = 0;
    if (what == LIST_ATTRIBUTES) {
        result = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_attribute, &c);
    } else if (what == LIST_TREE) {
        result = H5Lvisit(object, H5_INDEX_NAME, H5_ITER_NATIVE, collect_link, &c);
    } else {
        result = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_link, &c);
    }
    listing->names = c.names.data;
    listing->count = c.names.size / sizeof(char *);
    TRY(c.status);
    if (result < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list it");
    }
    listing->kinds = allocate(listing->count, sizeof *listing->kinds);
    TRY(allocated(listing->kinds));
    if (listing->count > 0) {
        qsort((void *)listing->names, listing->count, sizeof(char *), compare_names);
    }
    for (size_t i = 0; i < listing->count; i++) {
        listing->kinds[i] = H5READER_OBJECT_ATTRIBUTE;
        if (what != LIST_ATTRIBUTES) {
            follow(object, listing->names[i], &listing->kinds[i]);
        }
    }
    return H5READER_OK;
}

h5reader_status hdf5_list(const hdf5_file *file, const char *path, listing_kind what,
                          h5reader_listing **listing) {
    bool any_object = what == LIST_ATTRIBUTES;
    hid_t object =
        any_object ? H5Oopen(file->id, path, H5P_DEFAULT) : H5Gopen2(file->id, path, H5P_DEFAULT);
    if (object < 0) {
        return hdf5_explain_refusal(file, path,
                                    any_object ? H5READER_OBJECT_OTHER : H5READER_OBJECT_GROUP);
    }
    *listing = allocate_zeroed(1, sizeof **listing);
    h5reader_status status =
        *listing != NULL ? fill_listing(object, what, *listing) : H5READER_ERROR_MEMORY;
    hdf5_close(object);
    return status;
}

void h5reader_listing_free(h5reader_listing *listing) {
    if (listing != NULL) {
        h5reader_free_strings(listing->names, listing->count);
        free((void *)listing->names);
        free(listing->kinds);
        free(listing);
    }
}
