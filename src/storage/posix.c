/* The storage for a file that has a path. */
#include "base/arithmetic.h"
#include "base/linux.h"
#include "base/memory.h"
#include "storage/file_system.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct posix_file {
    atomic_int descriptor; /* -1 until a deferred file is first read */
    file_version version;
    file_holder holder; /* who has a deferred file open */
    char *name;         /* as it was given, made absolute */
    char *path;         /* of a deferred file: with its symbolic links resolved */
    atomic_bool cannot_probe;
} posix_file;

static h5reader_status system_failure(const char *action) {
    bool absent = errno == ENOENT || errno == ENOTDIR;
    h5reader_status status = absent ? H5READER_ERROR_NOT_FOUND : H5READER_ERROR_IO;
    return FAIL(status, "cannot %s the file: %s", action, strerror(errno));
}

static h5reader_status read_failure(uint64_t offset, uint64_t bytes) {
    return FAIL(H5READER_ERROR_IO, "cannot read %" PRIu64 " bytes at %" PRIu64 ": %s", bytes,
                offset, strerror(errno));
}

static uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static file_version version_of(const struct stat *facts) {
    return (file_version){facts->st_dev, facts->st_ino, (uint64_t)facts->st_size,
                          nanoseconds_of(facts->st_mtim), nanoseconds_of(facts->st_ctim)};
}

/* Leaves the device out, since each node numbers a shared file system in its own way. */
uint64_t version_identity(const file_version *v) {
    return hash_number(hash_number(hash_number(HASH_SEED, v->inode), v->size), v->modified) >> 1;
}

static uint64_t nanoseconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

/* A write is stamped with a clock that moves in ticks, or in seconds on some file systems. A second
 * write in the same tick would leave the stamp as it is. So this waits until the tick of a file's
 * last write is over; only a file that has just been written costs any time. */
static void outwait_last_write(const file_version *v) {
    const uint64_t second = 1000000000;
    uint64_t end = v->modified + (v->modified % second == 0 ? second : 1);
    uint64_t now = nanoseconds_on(CLOCK_REALTIME_COARSE);
    bool is_past_or_present = v->modified <= nanoseconds_on(CLOCK_REALTIME);
    for (; is_past_or_present && end - now - 1 < 2 * second;
         now = nanoseconds_on(CLOCK_REALTIME_COARSE)) {
        nanosleep(&(struct timespec){.tv_nsec = (long)clamped(end - now, 250000, second / 2)},
                  NULL);
    }
}

bool path_version(const char *path, file_version *version) {
    struct stat facts;
    *version = (file_version){0};
    if (stat(path, &facts) != 0) {
        return errno != ENOENT && errno != ENOTDIR;
    }
    *version = version_of(&facts);
    outwait_last_write(version);
    return true;
}

uint64_t time_of_day(void) {
    return nanoseconds_on(CLOCK_REALTIME);
}

/* A rename moves the time of change too. A server's clock may be ahead of ours. */
h5reader_status check_unchanged_since(uint64_t time, const file_version *v, const char *path) {
    const uint64_t skew = UINT64_C(10000000000);
    bool is_newer = v->changed > time && (v->changed - time > skew || file_system_is_local(path));
    return is_newer
               ? FAIL(H5READER_ERROR_CHANGED, "%.700s was changed or replaced after opening", path)
               : H5READER_OK;
}

static bool leads_to(const char *path, const file_version *v) {
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_dev == v->device && facts.st_ino == v->inode;
}

static h5reader_status open_regular(const char *path, int *opened, file_version *version) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. With it, opening a file under a
     * write lease does not wait for the lease's holder. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (int retried = EWOULDBLOCK; descriptor < 0 && errno == retried; retried = EINTR) {
        descriptor = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (descriptor < 0) {
        return system_failure("open");
    }
    (void)fcntl(descriptor, F_SETFL, 0);
    struct stat facts;
    h5reader_status status =
        fstat(descriptor, &facts) == 0 ? H5READER_OK : system_failure("examine");
    if (status == H5READER_OK && !S_ISREG(facts.st_mode)) {
        status = FAIL(H5READER_ERROR_FORMAT, "it is %s, not an HDF5 file",
                      S_ISDIR(facts.st_mode) ? "a directory" : "a pipe or a device");
    }
    if (status != H5READER_OK) {
        close(descriptor);
        return status;
    }
    *opened = descriptor;
    *version = version_of(&facts);
    outwait_last_write(version);
    return H5READER_OK;
}

/* If the name has since been removed or given to another file, the holder's descriptor still leads
 * to the right one. */
static h5reader_status open_deferred(const posix_file *file, int *opened) {
    file_version found;
    h5reader_status status = open_regular(file->name, opened, &found);
    if (status == H5READER_OK && version_identity(&found) == version_identity(&file->version)) {
        return H5READER_OK;
    }
    if (status == H5READER_OK) {
        close(*opened);
    } else if (status != H5READER_ERROR_NOT_FOUND && leads_to(file->name, &file->version)) {
        return status;
    }
    char alias[DESCRIPTOR_ALIAS_CAPACITY];
    foreign_descriptor_alias(file->holder.process, file->holder.descriptor, alias);
    if (!leads_to(alias, &file->version)) {
        return FAIL(H5READER_ERROR_CHANGED,
                    "the file was changed, replaced or removed after it was opened");
    }
    return open_regular(alias, opened, &found);
}

static h5reader_status ensure_open(posix_file *file) {
    int none = -1;
    int opened = -1;
    if (atomic_load(&file->descriptor) < 0) {
        failure earlier = *last_failure();
        TRY(open_deferred(file, &opened));
        *last_failure() = earlier;
        if (!atomic_compare_exchange_strong(&file->descriptor, &none, opened)) {
            close(opened);
        }
    }
    return H5READER_OK;
}

static h5reader_status posix_size(void *context, uint64_t *bytes) {
    posix_file *file = context;
    struct stat facts;
    TRY(ensure_open(file));
    if (fstat(file->descriptor, &facts) != 0) {
        return system_failure("examine");
    }
    *bytes = (uint64_t)facts.st_size;
    return H5READER_OK;
}

static h5reader_status read_fully(int descriptor, h5reader_extent e) {
    for (uint64_t done = 0; done < e.bytes;) {
        ssize_t got = pread(descriptor, (char *)e.out + done, smaller(e.bytes - done, GIB),
                            (off_t)(e.offset + done));
        if (got > 0) {
            done += (uint64_t)got;
        } else if (got == 0) {
            return storage_fail_truncated(e.offset + e.bytes);
        } else if (errno != EINTR) {
            return read_failure(e.offset, e.bytes);
        }
    }
    return H5READER_OK;
}

static h5reader_status posix_read(void *context, const h5reader_extent *extents, size_t count,
                                  uint64_t *bytes_read) {
    posix_file *file = context;
    TRY(ensure_open(file));
    for (size_t i = 0; i < count; i++) {
        TRY(read_fully(file->descriptor, extents[i]));
        *bytes_read += extents[i].bytes;
    }
    return H5READER_OK;
}

static void posix_close(void *context) {
    posix_file *file = context;
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    free(file->name);
    free(file->path);
    free(file);
}

static h5reader_status posix_read_probing(void *context, h5reader_extent e, probe_result *result) {
    posix_file *file = context;
    TRY(ensure_open(file));
    if (atomic_load_explicit(&file->cannot_probe, memory_order_relaxed)) {
        return H5READER_OK;
    }
    size_t asked = smaller(e.bytes, GIB);
    ssize_t got = read_without_waiting(file->descriptor, e.out, asked, (off_t)e.offset);
    if (got < 0 && errno == EIO) {
        return read_failure(e.offset, e.bytes);
    }
    if (got < 0 && errno != EAGAIN) {
        atomic_store(&file->cannot_probe, true);
        return H5READER_OK;
    }
    uint64_t done = got > 0 ? (uint64_t)got : 0;
    *result = done < asked ? PROBED_COLD : PROBED_WARM;
    return read_fully(file->descriptor,
                      (h5reader_extent){e.offset + done, e.bytes - done, (char *)e.out + done});
}

static void posix_advise(void *context, uint64_t offset, uint64_t bytes) {
    int descriptor = ((posix_file *)context)->descriptor;
    if (descriptor >= 0) {
        (void)posix_fadvise(descriptor, (off_t)offset, (off_t)bytes, POSIX_FADV_WILLNEED);
    }
}

/* The kernel stamps a file before it stores what is written, so a read that saw new bytes is
 * followed by a new stamp. The time of change is no use here: renaming and linking move it too. */
static h5reader_status posix_check_version(void *context, bool may_grow) {
    posix_file *file = context;
    struct stat facts;
    TRY(ensure_open(file));
    if (fstat(file->descriptor, &facts) != 0) {
        return system_failure("examine");
    }
    file_version now = version_of(&facts);
    if (now.size < file->version.size) {
        return FAIL(H5READER_ERROR_CHANGED,
                    "the file has changed since it was opened: it was truncated or rewritten");
    }
    if (may_grow || (now.size == file->version.size && now.modified == file->version.modified)) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_CHANGED, "the file has %s since it was opened, so open it again",
                now.size > file->version.size ? "changed, and has grown" : "changed");
}

static const h5reader_source posix_source = {.struct_size = sizeof posix_source,
                                             .size = posix_size,
                                             .read = posix_read,
                                             .close = posix_close,
                                             .thread_safe = true};

void absolute_name(const char *path, char name[PATH_MAX]) {
    char folder[PATH_MAX];
    if (path[0] == '/' || getcwd(folder, sizeof folder) == NULL ||
        snprintf(name, PATH_MAX, "%s/%s", folder, path) >= PATH_MAX) {
        (void)snprintf(name, PATH_MAX, "%s", path);
    }
}

/* Opens `path` now, unless `held` describes it. */
static h5reader_status create_file(posix_file *file, const char *path, const held_file *held) {
    char name[PATH_MAX];
    absolute_name(path, name);
    file->name = copy_text(name, strlen(name));
    TRY(allocated(file->name));
    if (held != NULL) {
        file->version = held->version;
        file->holder = held->holder;
        file->path = copy_text(held->path, strlen(held->path));
        return allocated(file->path);
    }
    int descriptor = -1;
    TRY(open_regular(path, &descriptor, &file->version));
    file->descriptor = descriptor;
    return H5READER_OK;
}

h5reader_status storage_open_deferred(const char *path, const held_file *held, storage **opened) {
    posix_file *file = allocate(1, sizeof *file);
    TRY(allocated(file));
    *file = (posix_file){.descriptor = -1};
    h5reader_status status = create_file(file, path, held);
    if (status != H5READER_OK) {
        posix_close(file);
        return status;
    }
    TRY(storage_create(&posix_source, file, opened));
    (*opened)->slots = (storage_slots){posix_advise, posix_read_probing, posix_check_version};
    (*opened)->file = file;
    (*opened)->size = file->version.size;
    (*opened)->identity = version_identity(&file->version);
    return H5READER_OK;
}

h5reader_status storage_open(const char *path, storage **opened) {
    return storage_open_deferred(path, NULL, opened);
}

void storage_describe_held(const storage *s, held_file *held) {
    held->version = s->file->version;
    held->holder = (file_holder){getpid(), s->file->descriptor};
    storage_path(s, held->path);
}

bool storage_is_file(const storage *s) {
    return s->file != NULL;
}

bool storage_is_deferred(const storage *s) {
    return s->file != NULL && s->file->path != NULL;
}

h5reader_status storage_ensure_open(const storage *s) {
    return storage_is_file(s) ? ensure_open(s->file) : H5READER_OK;
}

int storage_descriptor(const storage *s) {
    return storage_is_file(s) ? s->file->descriptor : -1;
}

const file_version *storage_version(const storage *s) {
    return storage_is_file(s) ? &s->file->version : NULL;
}

void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]) {
    (void)storage_ensure_open(s);
    descriptor_alias(storage_descriptor(s), alias);
}

void storage_path(const storage *s, char path[PATH_MAX]) {
    if (storage_is_deferred(s)) {
        (void)snprintf(path, PATH_MAX, "%s", s->file->path);
    } else {
        descriptor_path(storage_descriptor(s), path);
    }
}

bool storage_is_at(const storage *s, const char *path) {
    return storage_is_file(s) && leads_to(path, storage_version(s));
}

bool storage_is_behind_link(const storage *s, const char *path) {
    char first = 0;
    return !storage_is_deferred(s) && readlink(path, &first, 1) > 0 && storage_is_at(s, path);
}

/* A file that was moved away and back has a new time of change. */
bool storage_was_replaced(const storage *s) {
    const posix_file *file = s->file;
    struct stat facts;
    return file != NULL && (stat(file->name, &facts) != 0 || facts.st_ino != file->version.inode ||
                            version_of(&facts).changed != file->version.changed);
}
