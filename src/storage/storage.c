#include "storage/storage.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static h5reader_status system_failure(const char *action) {
    bool absent = errno == ENOENT || errno == ENOTDIR;
    h5reader_status status = absent ? H5READER_ERROR_NOT_FOUND : H5READER_ERROR_IO;
    return FAIL(status, "cannot %s the file: %s", action, strerror(errno));
}

static h5reader_status adopt(int descriptor, storage **opened) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return system_failure("examine");
    }
    if (!S_ISREG(facts.st_mode)) {
        return FAIL(H5READER_ERROR_FORMAT, "it is %s, not an HDF5 file",
                    S_ISDIR(facts.st_mode) ? "a directory" : "a pipe or a device");
    }
    storage *s = allocate(1, sizeof *s);
    TRY(allocated(s));
    *s = (storage){.references = 1,
                   .descriptor = descriptor,
                   .size = (uint64_t)facts.st_size,
                   .device = facts.st_dev,
                   .inode = facts.st_ino};
    *opened = s;
    return H5READER_OK;
}

h5reader_status storage_open(const char *path, storage **opened) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return system_failure("open");
    }
    (void)fcntl(descriptor, F_SETFL, 0);
    h5reader_status status = adopt(descriptor, opened);
    if (status != H5READER_OK) {
        close(descriptor);
    }
    return status;
}

storage *storage_retain(storage *s) {
    atomic_fetch_add(&s->references, 1);
    return s;
}

void storage_release(storage *s) {
    if (s != NULL && atomic_fetch_sub(&s->references, 1) == 1) {
        close(s->descriptor);
        free(s);
    }
}

void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]) {
    (void)snprintf(alias, STORAGE_ALIAS_CAPACITY, "/proc/self/fd/%d", s->descriptor);
}

void storage_path(const storage *s, char path[PATH_MAX]) {
    char alias[STORAGE_ALIAS_CAPACITY];
    storage_alias(s, alias);
    ssize_t length = readlink(alias, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

bool storage_is_at(const storage *s, const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_dev == s->device && facts.st_ino == s->inode;
}

bool storage_is_behind_link(const storage *s, const char *path) {
    char first = 0;
    return readlink(path, &first, 1) > 0 && storage_is_at(s, path);
}

uint64_t storage_signature(const storage *s) {
    char path[PATH_MAX];
    storage_path(s, path);
    return hash_number(hash_text(HASH_SEED, path), s->size);
}

static h5reader_status truncated(uint64_t end) {
    return FAIL(H5READER_ERROR_IO,
                "short read: the file is truncated, and ends before byte %" PRIu64, end);
}

static h5reader_status read_failure(uint64_t offset, uint64_t bytes) {
    return FAIL(H5READER_ERROR_IO, "cannot read %" PRIu64 " bytes at %" PRIu64 ": %s", bytes,
                offset, strerror(errno));
}

h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out) {
    uint64_t end = saturating_sum(offset, bytes);
    if (end > INT64_MAX) {
        return truncated(end);
    }
    for (uint64_t done = 0; done < bytes;) {
        ssize_t got = pread(s->descriptor, (char *)out + done, smaller(bytes - done, GIB),
                            (off_t)(offset + done));
        if (got > 0) {
            done += (uint64_t)got;
        } else if (got == 0) {
            return truncated(end);
        } else if (errno != EINTR) {
            return read_failure(offset, bytes);
        }
    }
    return H5READER_OK;
}

h5reader_status storage_read_probing(storage *s, uint64_t offset, uint64_t bytes, void *out,
                                     bool *was_cold) {
    uint64_t done = 0;
    *was_cold = false;
    if (!atomic_load_explicit(&s->cannot_probe, memory_order_relaxed) && offset < INT64_MAX) {
        struct iovec piece = {out, smaller(bytes, GIB)};
        ssize_t got = preadv2(s->descriptor, &piece, 1, (off_t)offset, RWF_NOWAIT);
        if (got < 0 && errno == EIO) {
            return read_failure(offset, bytes);
        }
        if (got < 0 && errno != EAGAIN) {
            atomic_store(&s->cannot_probe, true);
        } else {
            done = got > 0 ? (uint64_t)got : 0;
            *was_cold = done < piece.iov_len;
        }
    }
    return storage_read(s, offset + done, bytes - done, (char *)out + done);
}

void storage_announce(const storage *s, uint64_t offset, uint64_t bytes) {
    (void)posix_fadvise(s->descriptor, (off_t)offset, (off_t)bytes, POSIX_FADV_WILLNEED);
}

h5reader_status storage_check_holds(const storage *s, uint64_t end) {
    struct stat facts;
    if (fstat(s->descriptor, &facts) != 0) {
        return system_failure("examine");
    }
    return (uint64_t)facts.st_size >= end ? H5READER_OK : truncated(end);
}
