/* The source for a file that has a path. */
#include "base/arithmetic.h"
#include "base/linux.h"
#include "base/memory.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int descriptor;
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

static h5reader_status posix_size(void *context, uint64_t *bytes) {
    struct stat facts;
    if (fstat(((const posix_file *)context)->descriptor, &facts) != 0) {
        return system_failure("examine");
    }
    if (!S_ISREG(facts.st_mode)) {
        return FAIL(H5READER_ERROR_FORMAT, "it is %s, not an HDF5 file",
                    S_ISDIR(facts.st_mode) ? "a directory" : "a pipe or a device");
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
    for (size_t i = 0; i < count; i++) {
        TRY(read_fully(((const posix_file *)context)->descriptor, extents[i]));
        *bytes_read += extents[i].bytes;
    }
    return H5READER_OK;
}

static void posix_close(void *context) {
    close(((const posix_file *)context)->descriptor);
    free(context);
}

static const h5reader_source posix_source = {.struct_size = sizeof posix_source,
                                             .size = posix_size,
                                             .read = posix_read,
                                             .close = posix_close,
                                             .thread_safe = true};

h5reader_status storage_open(const char *path, storage **opened) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return system_failure("open");
    }
    (void)fcntl(descriptor, F_SETFL, 0);
    struct stat facts;
    posix_file *file = allocate(1, sizeof *file);
    if (file == NULL || fstat(descriptor, &facts) != 0) {
        h5reader_status status = file == NULL ? H5READER_ERROR_MEMORY : system_failure("examine");
        close(descriptor);
        free(file);
        return status;
    }
    file->descriptor = descriptor;
    TRY(storage_from_source(&posix_source, file, opened));
    (*opened)->descriptor = descriptor;
    (*opened)->device = facts.st_dev;
    (*opened)->inode = facts.st_ino;
    return H5READER_OK;
}

bool storage_is_file(const storage *s) {
    return s->source.read == posix_read;
}

void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]) {
    descriptor_alias(s->descriptor, alias);
}

void storage_path(const storage *s, char path[PATH_MAX]) {
    descriptor_path(s->descriptor, path);
}

bool storage_is_at(const storage *s, const char *path) {
    struct stat facts;
    return storage_is_file(s) && stat(path, &facts) == 0 && facts.st_dev == s->device &&
           facts.st_ino == s->inode;
}

bool storage_is_behind_link(const storage *s, const char *path) {
    char first = 0;
    return readlink(path, &first, 1) > 0 && storage_is_at(s, path);
}

uint64_t storage_signature(const storage *s) {
    char path[PATH_MAX];
    storage_path(s, path);
    return hash_number(hash_number(hash_text(HASH_SEED, path), s->identity), s->size);
}

h5reader_status storage_read_probing(storage *s, uint64_t offset, uint64_t bytes, void *out,
                                     bool *was_cold) {
    uint64_t done = 0;
    *was_cold = false;
    if (storage_is_file(s) && !atomic_load_explicit(&s->cannot_probe, memory_order_relaxed) &&
        offset < INT64_MAX) {
        size_t asked = smaller(bytes, GIB);
        ssize_t got = read_without_waiting(s->descriptor, out, asked, (off_t)offset);
        if (got < 0 && errno == EIO) {
            return read_failure(offset, bytes);
        }
        if (got < 0 && errno != EAGAIN) {
            atomic_store(&s->cannot_probe, true);
        } else {
            done = got > 0 ? (uint64_t)got : 0;
            *was_cold = done < asked;
        }
    }
    return storage_read(s, offset + done, bytes - done, (char *)out + done);
}

void storage_announce(const storage *s, uint64_t offset, uint64_t bytes) {
    if (storage_is_file(s)) {
        (void)posix_fadvise(s->descriptor, (off_t)offset, (off_t)bytes, POSIX_FADV_WILLNEED);
    }
}
