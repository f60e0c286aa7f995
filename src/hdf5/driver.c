#include "hdf5/driver.h"

#include "base/arithmetic.h"
#include "hdf5/page_cache.h"

#include <hdf5.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

typedef struct {
    H5FD_t base;
    storage *storage;
    uint64_t owner, signature;
    haddr_t end_of_addresses;
    bool is_behind_link;
    page_cache metadata;
} driver_file;

static _Thread_local watch *current;
static hid_t driver_id = H5I_INVALID_HID;

uint64_t watch_new_owner(void) {
    static _Atomic uint64_t owners;
    return atomic_fetch_add(&owners, 1) + 1;
}

void watch_begin(watch *w, meter *m, uint64_t owner) {
    memset(w, 0, offsetof(watch, trouble));
    w->meter = m;
    w->owner = owner;
    w->outer = current;
    w->trouble.status = H5READER_OK;
    current = w;
}

h5reader_status watch_end(watch *w, h5reader_status status) {
    current = w->outer;
    return w->trouble.status != H5READER_OK ? failure_raise(&w->trouble) : status;
}

static herr_t outcome(h5reader_status status) {
    if (current != NULL) {
        failure_keep_first(&current->trouble, status);
    }
    return status == H5READER_OK ? 0 : -1;
}

/* HDF5 tries several places for a linked file, so its absence from one is no failure. */
static storage *open_storage(const char *name) {
    storage *opened = NULL;
    if (current != NULL && current->next_open != NULL) {
        opened = storage_retain(current->next_open);
        current->next_open = NULL;
        return opened;
    }
    failure earlier = *last_failure();
    h5reader_status status = storage_open(name, &opened);
    if (status == H5READER_ERROR_MEMORY || status == H5READER_ERROR_IO) {
        outcome(FAIL(status, "linked file %s: %s", name, h5reader_error_message()));
    }
    *last_failure() = earlier;
    return opened;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)flags;
    (void)access;
    (void)largest;
    storage *opened = open_storage(name);
    driver_file *file = opened != NULL ? allocate_zeroed(1, sizeof *file) : NULL;
    if (file == NULL) {
        outcome(opened != NULL ? H5READER_ERROR_MEMORY : H5READER_OK);
        storage_release(opened);
        return NULL;
    }
    file->storage = opened;
    file->owner = current != NULL ? current->owner : 0;
    file->signature = storage_signature(opened);
    file->is_behind_link = storage_is_behind_link(opened, name);
    return &file->base;
}

static herr_t close_file(H5FD_t *base) {
    storage_release(((driver_file *)base)->storage);
    free(base);
    return 0;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second) {
    const driver_file *a = (const driver_file *)first;
    const driver_file *b = (const driver_file *)second;
    const uint64_t left[] = {a->owner, a->storage->device, a->storage->inode,
                             storage_is_file(a->storage) ? 0 : a->storage->serial};
    const uint64_t right[] = {b->owner, b->storage->device, b->storage->inode,
                              storage_is_file(b->storage) ? 0 : b->storage->serial};
    return memcmp(left, right, sizeof left);
}

/* No sieve buffer: HDF5 keeps one as valid after failing to fill it, and then returns its contents.
 *
 * Only with a POSIX handle does HDF5 look for linked files beside the target of a symbolic link. It
 * then needs the name to exist, which a file that is opened again may have lost. */
static herr_t query_features(const H5FD_t *file, unsigned long *features) {
    bool is_behind_link = file != NULL && ((const driver_file *)file)->is_behind_link;
    *features = is_behind_link ? H5FD_FEAT_POSIX_COMPAT_HANDLE : 0;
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
    return ((const driver_file *)file)->storage->size;
}

static herr_t get_handle(H5FD_t *file, hid_t access, void **handle) {
    (void)access;
    *handle = ((driver_file *)file)->storage;
    return 0;
}

typedef struct {
    const storage *storage;
    meter *meter;
    bool is_metadata;
} counted_source;

static h5reader_status read_counted(void *context, uint64_t offset, uint64_t bytes, void *out) {
    const counted_source *from = context;
    if (from->is_metadata) {
        meter_add(from->meter, STATISTIC(metadata_requests), 1);
        meter_add(from->meter, STATISTIC(metadata_bytes), bytes);
    } else {
        meter_request(from->meter, offset, bytes);
    }
    size_t outer = meter_enter(from->meter, STATISTIC(io_nanoseconds));
    h5reader_status status = storage_read(from->storage, offset, bytes, out);
    meter_leave(from->meter, outer);
    return status;
}

static h5reader_status read_watched(watch *w, driver_file *file, bool is_data, uint64_t offset,
                                    uint64_t bytes, void *out) {
    journal_key key = {file->signature, offset, bytes};
    if (is_data) {
        w->data_reads++;
        w->last_data = (h5reader_range){offset, offset + bytes};
    }
    bool answered = is_data && w->locating;
    if (!answered && w->journal != NULL && w->journal->replaying) {
        TRY(journal_replay(w->journal, key, out, &answered));
    }
    if (answered) {
        return H5READER_OK;
    }
    counted_source from = {file->storage, w->meter, !is_data || w->all_metadata};
    h5reader_status status = is_data ? read_counted(&from, offset, bytes, out)
                                     : page_cache_read(&file->metadata, file->storage->size,
                                                       (h5reader_range){offset, offset + bytes},
                                                       out, read_counted, &from);
    if (status == H5READER_OK && w->journal != NULL && !w->journal->replaying) {
        return journal_record(w->journal, key, out);
    }
    return status;
}

static herr_t read_file(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t offset, size_t bytes,
                        void *out) {
    (void)transfer;
    driver_file *file = (driver_file *)base;
    if (kind == H5FD_MEM_SUPER) {
        /* The search for the superblock looks past the end of a short file. */
        memset(out, 0, bytes);
        bytes = smaller(bytes, file->storage->size - smaller(offset, file->storage->size));
    }
    if (current == NULL) {
        return outcome(storage_read(file->storage, offset, bytes, out));
    }
    return outcome(read_watched(current, file, kind == H5FD_MEM_DRAW, offset, bytes, out));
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
    driver_id = H5I_INVALID_HID;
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

h5reader_hid driver_file_access(void) {
    if (driver_id < 0) {
        driver_id = H5FDregister(&driver_class);
    }
    hid_t access = driver_id < 0 ? H5I_INVALID_HID : H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && (H5Pset_driver(access, driver_id, NULL) < 0 ||
                        H5Pset_page_buffer_size(access, 0, 0, 0) < 0)) {
        H5Pclose(access);
        return H5I_INVALID_HID;
    }
    return access;
}

bool driver_is_in_charge(h5reader_hid file_access) {
    size_t page_buffer = 0;
    return H5Pget_driver(file_access) == driver_id &&
           H5Pget_page_buffer_size(file_access, &page_buffer, NULL, NULL) >= 0 && page_buffer == 0;
}

storage *driver_storage_of(h5reader_hid object) {
    hid_t file = H5Iget_file_id(object);
    void *handle = NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0) {
        handle = NULL;
    }
    hdf5_close(file);
    return handle;
}
