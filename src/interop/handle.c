#include "interop/handle.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "decode/numbers.h"
#include "hdf5/driver.h"
#include "hdf5/library.h"

#include <hdf5.h>
#include <sys/stat.h>

/* HDF5's macros for these each call H5open, which a program with a handle has done. */
h5reader_hid hdf5_type_of(h5reader_type number_type) {
    static const hid_t *const types[] = {
        &H5T_NATIVE_INT8_g,  &H5T_NATIVE_INT16_g,  &H5T_NATIVE_INT32_g,  &H5T_NATIVE_INT64_g,
        &H5T_NATIVE_UINT8_g, &H5T_NATIVE_UINT16_g, &H5T_NATIVE_UINT32_g, &H5T_NATIVE_UINT64_g,
        &H5T_NATIVE_FLOAT_g, &H5T_NATIVE_DOUBLE_g};
    return *types[number_type];
}

h5reader_type number_type_of(h5reader_hid type, bool any_order) {
    H5T_class_t type_class = H5Tget_class(type);
    size_t bytes = H5Tget_size(type);
    if ((type_class != H5T_INTEGER && type_class != H5T_FLOAT) || bytes == 0 || bytes > 8) {
        return H5READER_NATIVE;
    }
    number_format format = {NUMBER_FLOAT, bytes, false};
    if (type_class == H5T_INTEGER) {
        format.kind = H5Tget_sign(type) == H5T_SGN_2 ? NUMBER_SIGNED : NUMBER_UNSIGNED;
    }
    h5reader_type number_type = natural_type(format);
    hid_t native = hdf5_type_of(number_type);
    bool equal = H5Tequal(type, native) > 0;
    if (!equal && any_order) {
        hid_t reordered = H5Tcopy(native);
        equal = H5Tset_order(reordered, H5Tget_order(type)) >= 0 && H5Tequal(type, reordered) > 0;
        hdf5_close(reordered);
    }
    return equal ? number_type : H5READER_NATIVE;
}

/* Of the object `name` below `location` or, if `name` is NULL, of `location` itself. */
static bool find_key(hid_t location, const char *name, dataset_key *key) {
    *key = (dataset_key){.generation = hdf5_generation()};
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    if ((name ? H5Oget_info_by_name3(location, name, &info, H5O_INFO_BASIC, H5P_DEFAULT)
              : H5Oget_info3(location, &info, H5O_INFO_BASIC)) < 0) {
        return false;
    }
    memcpy(key->object, &info.token, smaller(sizeof info.token, sizeof key->object));
#else
    H5O_info_t info;
    if ((name ? H5Oget_info_by_name2(location, name, &info, H5O_INFO_BASIC, H5P_DEFAULT)
              : H5Oget_info2(location, &info, H5O_INFO_BASIC)) < 0) {
        return false;
    }
    key->object[0] = info.addr;
#endif
    key->file_number = info.fileno;
    return true;
}

static h5reader_status copy_name(ssize_t (*get)(hid_t, char *, size_t), hid_t id, char **name) {
    ssize_t length = get(id, NULL, 0);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    *name = allocate_zeroed(size, 1);
    if (*name != NULL && length > 0) {
        get(id, *name, size);
    }
    return allocated(*name);
}

static const char *check_file(hid_t file, const char *path) {
    unsigned intent = 0;
    if (H5Fget_intent(file, &intent) < 0 || intent != H5F_ACC_RDONLY) {
        return "its file is open for writing, or under SWMR";
    }
    hid_t access = H5Fget_access_plist(file);
    bool is_plain = H5Pget_driver(access) == H5FD_SEC2;
    hdf5_close(access);
    void *descriptor = NULL;
    if (!is_plain || H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0) {
        return "its file is not open through HDF5's default driver";
    }
    struct stat opened;
    struct stat named;
    if (fstat(*(const int *)descriptor, &opened) != 0 || stat(path, &named) != 0 ||
        opened.st_dev != named.st_dev || opened.st_ino != named.st_ino) {
        return "the name of its file no longer leads to that file";
    }
    return NULL;
}

/* In a file that is mounted on another, names start at the other's root. */
static bool name_leads_to(hid_t file, const char *name, hid_t dataset) {
    dataset_key root;
    dataset_key named;
    dataset_key wanted;
    return find_key(file, "/", &root) && find_key(file, name, &named) &&
           find_key(dataset, NULL, &wanted) && root.file_number == wanted.file_number &&
           memcmp(&named, &wanted, sizeof wanted) == 0;
}

h5reader_status handle_locate(h5reader_hid dataset, char **path, char **name,
                              const char **obstacle) {
    TRY(copy_name(H5Fget_name, dataset, path));
    TRY(copy_name(H5Iget_name, dataset, name));
    hid_t file = H5Iget_file_id(dataset);
    *obstacle = check_file(file, *path);
    if (*obstacle == NULL && !name_leads_to(file, *name, dataset)) {
        *obstacle = "HDF5 gives no name for it within its own file";
    }
    hdf5_close(file);
    return H5READER_OK;
}

static void describe_storage(hid_t dataset, handle_info *info) {
    hid_t creation = H5Dget_create_plist(dataset);
    H5D_layout_t layout = H5Pget_layout(creation);
    info->filtered = H5Pget_nfilters(creation) > 0;
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) {
        /* The handle's access list says where the other files are, and what a missing one gives. */
        info->no_gain = "its values lie in other files";
    } else if (layout == H5D_COMPACT) {
        info->no_gain = "HDF5 has its values in memory";
    }
    hdf5_close(creation);

    hid_t type = H5Dget_type(dataset);
    info->number_type = number_type_of(type, true);
    hdf5_close(type);

    hsize_t shape[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int axis_count = H5Sget_simple_extent_dims(space, shape, NULL);
    hdf5_close(space);
    for (int axis = 0; axis < axis_count; axis++) {
        info->shape[info->axis_count++] = shape[axis];
    }
    if (axis_count <= 0) {
        info->no_gain = "it has no axes";
    }
}

static h5reader_status describe(hid_t dataset, handle_info *info) {
    /* The generation changes at a shutdown only once the library's driver is registered. */
    hdf5_close(driver_file_access());
    char *path = NULL;
    char *name = NULL;
    h5reader_status status = handle_locate(dataset, &path, &name, &info->cannot_open);
    info->name_hash = hash_text(HASH_SEED, name);
    free(path);
    free(name);
    describe_storage(dataset, info);
    return status;
}

static handle_info *find_handle(handle_table *table, hid_t dataset) {
    size_t count = smaller(table->added, MOST_DATASETS);
    for (size_t i = 0, at = table->last_found; i < count; i++, at = at + 1 < count ? at + 1 : 0) {
        handle_info *entry = &table->entries[at];
        if (entry->handle == dataset && entry->key.generation == hdf5_generation()) {
            return entry;
        }
    }
    return NULL;
}

static handle_info *find_dataset(handle_table *table, const dataset_key *key) {
    for (size_t i = 0; i < smaller(table->added, MOST_DATASETS); i++) {
        if (memcmp(&table->entries[i].key, key, sizeof *key) == 0) {
            return &table->entries[i];
        }
    }
    return NULL;
}

/* Within one generation HDF5 never gives out a handle twice, so one that is open and known is still
 * the same dataset. */
h5reader_status handle_look_up(handle_table *table, h5reader_hid dataset,
                               const handle_info **info) {
    if (H5Iget_type(dataset) != H5I_DATASET) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the handle is not that of an open HDF5 dataset");
    }
    handle_info *entry = find_handle(table, dataset);
    if (entry == NULL) {
        handle_info fresh = {0};
        if (!find_key(dataset, NULL, &fresh.key)) {
            return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot describe the dataset");
        }
        entry = find_dataset(table, &fresh.key);
        if (entry == NULL) {
            TRY(describe(dataset, &fresh));
            entry = &table->entries[table->added++ % MOST_DATASETS];
            *entry = fresh;
        }
        entry->handle = dataset;
    }
    table->last_found = (size_t)(entry - table->entries);
    *info = entry;
    return H5READER_OK;
}
