#include "interop/program_file.h"

#include "base/memory.h"
#include "hdf5/library.h"
#include "mpi/mpio_file.h"
#include "storage/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <hdf5.h>
#include <string.h>
#include <sys/stat.h>

static bool is_native(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
    char connector[sizeof "native" + 1] = "";
    H5VLget_connector_name(object, connector, sizeof connector);
    return strcmp(connector, "native") == 0;
#else
    (void)object;
    return true;
#endif
}

/* HDF5 numbers each file that it opens. Handles that share a file share its number. */
static bool find_number(hid_t dataset, uint64_t *number) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info = {0};
    herr_t result = H5Oget_info3(dataset, &info, H5O_INFO_BASIC);
#else
    H5O_info_t info = {0};
    herr_t result = H5Oget_info2(dataset, &info, H5O_INFO_BASIC);
#endif
    *number = info.fileno;
    return result >= 0;
}

static outcome describe(hid_t id, hid_t dataset, program_file *file) {
    unsigned intent = 0;
    if (H5Fget_intent(id, &intent) < 0 || intent != H5F_ACC_RDONLY) {
        return PASSED_WRITABLE;
    }
    /* If the program has no handle of the file, `id` is a new one that is about to be closed. */
    file->witness = H5Iget_ref(id) > 1 ? id : dataset;
    if (mpio_drives(id)) {
        file->is_mpio = true;
        file->number = (uint64_t)file->witness;
        file->rank_count = mpio_rank_count(id);
        return SERVED;
    }
    void *descriptor = NULL;
    if (H5Fget_vfd_handle(id, H5P_DEFAULT, &descriptor) < 0 || descriptor == NULL) {
        return PASSED_OTHER_DRIVER;
    }
    hid_t access = H5Fget_access_plist(id);
    bool is_plain = H5Pget_driver(access) == H5FD_SEC2;
    hdf5_close(access);
    struct stat facts;
    if (!is_plain || fstat(*(const int *)descriptor, &facts) != 0 ||
        !find_number(dataset, &file->number)) {
        return PASSED_OTHER_DRIVER;
    }
    file->descriptor = *(const int *)descriptor;
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    return SERVED;
}

outcome program_file_of(h5reader_hid dataset, program_file *file) {
    *file = (program_file){.generation = hdf5_generation(), .rank_count = 1, .descriptor = -1};
    if (!is_native(dataset)) {
        return PASSED_OTHER_DRIVER;
    }
    hid_t id = H5Iget_file_id(dataset);
    outcome found = id >= 0 ? describe(id, dataset, file) : PASSED_ARGUMENTS;
    hdf5_close(id);
    return found;
}

static bool examine_name(hid_t id, char path[PATH_MAX], struct stat *facts) {
    ssize_t length = H5Fget_name(id, path, PATH_MAX);
    return length > 0 && length < PATH_MAX &&
           stat(file_system_strip_prefix(path, &(uint64_t){0}), facts) == 0;
}

static bool is_file(const struct stat *facts, uint64_t device, uint64_t inode) {
    return facts->st_dev == device && facts->st_ino == inode;
}

static bool is_open_in_process(const struct stat *named) {
    DIR *descriptors = opendir("/dev/fd");
    bool found = false;
    for (struct dirent *entry = NULL;
         descriptors != NULL && !found && (entry = readdir(descriptors)) != NULL;) {
        struct stat facts;
        found = fstat((int)strtol(entry->d_name, NULL, 10), &facts) == 0 &&
                is_file(&facts, named->st_dev, named->st_ino);
    }
    if (descriptors != NULL) {
        closedir(descriptors);
    }
    return found;
}

static void *driver_handle_of(hid_t id) {
    void *handle = NULL;
    H5Fget_vfd_handle(id, H5P_DEFAULT, &handle);
    return handle;
}

static bool another_name_leads_there(hid_t id, const struct stat *named) {
    ssize_t count = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE);
    hid_t *others = allocate(count > 0 ? (uint64_t)count : 0, sizeof *others);
    bool found = others == NULL;
    count = found ? 0 : H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, (size_t)count, others);
    for (ssize_t i = 0; !found && i < count; i++) {
        char path[PATH_MAX];
        struct stat facts;
        found = others[i] != id && mpio_drives(others[i]) &&
                driver_handle_of(others[i]) != driver_handle_of(id) &&
                examine_name(others[i], path, &facts) &&
                is_file(&facts, named->st_dev, named->st_ino);
    }
    free(others);
    return found;
}

/* MPI does not give out a file's descriptor. But after a rename or a change of directory, the name
 * leads to a file that this process does not have open, or has open through another handle. */
static bool is_mpio_file(hid_t id, const struct stat *named) {
    return (uint64_t)named->st_size == mpio_file_size(id) && is_open_in_process(named) &&
           !another_name_leads_there(id, named);
}

bool program_file_path(const program_file *file, h5reader_hid dataset, char path[PATH_MAX]) {
    struct stat named;
    hid_t id = H5Iget_file_id(dataset);
    bool leads_there =
        examine_name(id, path, &named) &&
        (file->is_mpio ? is_mpio_file(id, &named) : is_file(&named, file->device, file->inode));
    hdf5_close(id);
    return leads_there;
}

bool program_file_is_shorter(h5reader_hid dataset, char path[PATH_MAX]) {
    struct stat named;
    hsize_t size = 0;
    hid_t id = H5Iget_file_id(dataset);
    bool is_shorter = examine_name(id, path, &named) && H5Fget_filesize(id, &size) >= 0 &&
                      (hsize_t)named.st_size < size;
    hdf5_close(id);
    return is_shorter;
}

bool program_files_are_one(const program_file *a, const program_file *b) {
    return a->generation == b->generation && a->is_mpio == b->is_mpio && a->number == b->number;
}

bool program_file_is_closed(const program_file *file) {
    struct stat facts;
    return file->generation != hdf5_generation() ||
           (H5Iis_valid(file->witness) <= 0 &&
            (fstat(file->descriptor, &facts) != 0 || !is_file(&facts, file->device, file->inode)));
}
