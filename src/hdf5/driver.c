#include "hdf5/driver.h"

#include "base/arithmetic.h"
#include "hdf5/driver_reads.h"
#include "storage/writer_lock.h"

#include <hdf5.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

/* What H5Fget_vfd_handle gives. HDF5 takes it for a pointer to a descriptor. */
typedef struct {
    int descriptor;
    struct driver_file *file;
} file_handle;

typedef struct driver_file {
    H5FD_t base;
    storage *storage;
    file_handle handle;
    uint64_t key[4]; /* equal for files that HDF5 may share */
    haddr_t end_of_addresses;
    bool is_behind_link;
    bool may_change; /* under a SWMR writer, so that a page must not be kept */
    page_cache metadata;
} driver_file;

static hid_t driver_id = H5I_INVALID_HID;
static hid_t plain_access = H5I_INVALID_HID;

static storage *storage_of(const H5FD_t *file) {
    return ((const driver_file *)file)->storage;
}

static page_cache *cache_of(driver_file *file) {
    return file->may_change ? NULL : &file->metadata;
}

/* HDF5 tries several places for a linked file, so its absence from one is no failure. */
static storage *open_linked(const char *name) {
    storage *opened = NULL;
    failure earlier = *last_failure();
    const driver_scope *scope = current_scope();
    bool is_probed = scope != NULL && scope->journal != NULL && scope->journal->replaying;
    h5reader_status status = storage_open(name, &opened);
    if (status == H5READER_OK && !is_probed && is_locked_by_writer(opened) &&
        !is_written_by_this_process(opened)) {
        status = fail_locked_by_writer();
        storage_release(opened);
        opened = NULL;
    }
    if (status == H5READER_ERROR_MEMORY || status == H5READER_ERROR_IO) {
        scope_note(FAIL(status, "linked file %s: %s", name, h5reader_error_message()));
    }
    *last_failure() = earlier;
    return opened;
}

static storage *open_storage(const char *name) {
    driver_scope *scope = current_scope();
    if (scope != NULL) {
        scope->files_opened++;
    }
    if (scope == NULL || scope->next_open == NULL) {
        return open_linked(name);
    }
    storage *given = storage_retain(scope->next_open);
    scope->next_open = NULL;
    return given;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)access;
    (void)largest;
    if (scope_note(hdf5_check_room()) != H5READER_OK) {
        return NULL;
    }
    storage *opened = open_storage(name);
    driver_file *file = opened != NULL ? allocate_zeroed(1, sizeof *file) : NULL;
    if (file == NULL) {
        scope_note(opened != NULL ? H5READER_ERROR_MEMORY : H5READER_OK);
        storage_release(opened);
        return NULL;
    }
    const file_version *version = storage_version(opened);
    file->storage = opened;
    file->handle = (file_handle){storage_descriptor(opened), file};
    file->key[0] = current_scope() != NULL ? current_scope()->owner : 0;
    if (version != NULL) {
        file->key[1] = version->device;
        file->key[2] = version->inode;
    } else {
        file->key[3] = opened->serial;
    }
    file->is_behind_link = storage_is_behind_link(opened, name);
    file->may_change = (flags & H5F_ACC_SWMR_READ) != 0;
    if (file->may_change && !opened->may_grow) {
        opened->may_grow = true;
    }
    page_cache_start(&file->metadata, storage_is_file(opened));
    return &file->base;
}

static herr_t close_file(H5FD_t *file) {
    storage_release(storage_of(file));
    page_cache_free(&((driver_file *)file)->metadata);
    free(file);
    return 0;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second) {
    const driver_file *a = (const driver_file *)first;
    return memcmp(a->key, ((const driver_file *)second)->key, sizeof a->key);
}

/* No sieve buffer: HDF5 keeps one as valid after failing to fill it, and then returns its contents.
 *
 * Only with a POSIX handle does HDF5 look for linked files beside the target of a symbolic link. It
 * then needs the name to exist, which a file that is opened again may have lost. */
static herr_t query_features(const H5FD_t *file, unsigned long *features) {
    bool is_behind_link = file != NULL && ((const driver_file *)file)->is_behind_link;
    *features = H5FD_FEAT_SUPPORTS_SWMR_IO | (is_behind_link ? H5FD_FEAT_POSIX_COMPAT_HANDLE : 0);
    return 0;
}

static haddr_t get_end_of_addresses(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return ((const driver_file *)file)->end_of_addresses;
}

static herr_t set_end_of_addresses(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((driver_file *)file)->end_of_addresses = end;
    return 0;
}

static haddr_t get_end_of_file(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return storage_of(file)->size;
}

static herr_t get_handle(H5FD_t *file, hid_t access, void **handle) {
    (void)access;
    *handle = &((driver_file *)file)->handle;
    return 0;
}

static herr_t read_file(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t offset, size_t bytes,
                        void *out) {
    (void)transfer;
    driver_file *file = (driver_file *)base;
    const storage *s = storage_of(base);
    if (kind == H5FD_MEM_SUPER) {
        /* The search for the superblock looks past the end of a short file. */
        memset(out, 0, bytes);
        bytes = smaller(bytes, s->size - smaller(offset, s->size));
    }
    h5reader_status status = driver_read(s, cache_of(file), kind == H5FD_MEM_DRAW,
                                         (h5reader_extent){offset, bytes, out});
    return scope_note(status) == H5READER_OK ? 0 : -1;
}

static herr_t refuse_write(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                           size_t bytes, const void *data) {
    (void)file;
    (void)kind;
    (void)transfer;
    (void)offset;
    (void)bytes;
    (void)data;
    return -1;
}

/* It locks nothing, but HDF5 refuses a file that is flagged as being written only if it exists. */
static herr_t pretend_to_lock(H5FD_t *file, hbool_t for_writing) {
    (void)file;
    (void)for_writing;
    return 0;
}

static herr_t forget_driver(void) {
    driver_id = plain_access = H5I_INVALID_HID;
    hdf5_note_shutdown();
    return 0;
}

static const H5FD_class_t driver_class = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = 485, /* 256 to 511 are for unregistered drivers */
#endif
    .name = "h5reader",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .terminate = forget_driver,
    .open = open_file,
    .close = close_file,
    .cmp = compare_files,
    .query = query_features,
    .get_eoa = get_end_of_addresses,
    .set_eoa = set_end_of_addresses,
    .get_eof = get_end_of_file,
    .get_handle = get_handle,
    .read = read_file,
    .write = refuse_write,
    .lock = pretend_to_lock,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

/* HDF5_VOL_CONNECTOR could name a connector that reads later, on a thread that has no scope. */
#if H5_VERSION_GE(1, 12, 0)
static herr_t use_native_connector(hid_t access) {
    return H5Pset_vol(access, H5VL_NATIVE, NULL);
}

static bool has_native_connector(hid_t access) {
    hid_t connector = H5I_INVALID_HID;
    int order = 1;
    if (H5Pget_vol_id(access, &connector) >= 0) {
        H5VLcmp_connector_cls(&order, connector, H5VL_NATIVE);
        H5VLclose(connector);
    }
    return order == 0;
}
#else
static herr_t use_native_connector(hid_t access) {
    (void)access;
    return 0;
}

static bool has_native_connector(hid_t access) {
    (void)access;
    return true;
}
#endif

/* HDF5 counts an entry by its size in the file, and a dataset's header takes some twenty times that
 * in memory. Most are read only once. The cache still grows by itself where it misses often. */
static herr_t start_with_small_cache(hid_t access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0) {
        return -1;
    }
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = 256 * KIB;
    return H5Pset_mdc_config(access, &cache);
}

h5reader_hid driver_file_access(void) {
    if (driver_id < 0) {
        driver_id = H5FDregister(&driver_class);
    }
    hid_t access = driver_id < 0 ? H5I_INVALID_HID : H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && (H5Pset_driver(access, driver_id, NULL) < 0 ||
                        H5Pset_page_buffer_size(access, 0, 0, 0) < 0 ||
                        use_native_connector(access) < 0 || start_with_small_cache(access) < 0)) {
        H5Pclose(access);
        return H5I_INVALID_HID;
    }
    return access;
}

h5reader_hid driver_plain_access(void) {
    if (plain_access < 0) {
        plain_access = driver_file_access();
    }
    return plain_access;
}

bool driver_is_in_charge(h5reader_hid file_access) {
    if (file_access == plain_access) {
        return true;
    }
    size_t page_buffer = 0;
    return H5Pget_driver(file_access) == driver_id && has_native_connector(file_access) &&
           H5Pget_page_buffer_size(file_access, &page_buffer, NULL, NULL) >= 0 && page_buffer == 0;
}

static driver_file *file_holding(hid_t object) {
    hid_t file = H5Iget_file_id(object);
    void *handle = NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0) {
        handle = NULL;
    }
    hdf5_close(file);
    return handle != NULL ? ((file_handle *)handle)->file : NULL;
}

storage *driver_storage_of(h5reader_hid object) {
    const driver_file *file = file_holding(object);
    return file != NULL ? file->storage : NULL;
}

h5reader_status driver_read_metadata(h5reader_hid object, uint64_t offset, uint64_t bytes,
                                     void *out) {
    driver_file *file = file_holding(object);
    if (file == NULL) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot say which file holds it");
    }
    return driver_read(file->storage, cache_of(file), false, (h5reader_extent){offset, bytes, out});
}
