/* An open source of bytes: a file, an image in memory, or any other h5reader_source. Every read of
 * data or metadata goes through it, and any thread may make one. */
#ifndef H5READER_STORAGE_STORAGE_H
#define H5READER_STORAGE_STORAGE_H

#include "base/error.h"

#include <h5reader/source.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    int descriptor; /* or -1. First, because HDF5 takes a file's handle for a pointer to it */
    atomic_size_t references;
    uint64_t serial;   /* no other storage of this process ever has the same; never 0 */
    uint64_t size;     /* when it was opened */
    uint64_t identity; /* as the source gave it, or 0 */

    h5reader_source source;
    void *context;
    pthread_mutex_t mutex;        /* around calls to a source that is not thread-safe */
    atomic_uint mutex_generation; /* the fork_generation in which the mutex was made */

    uint64_t device, inode;
    atomic_bool cannot_probe;
} storage;

/* ---- Any source (storage.c) ---- */

/* Takes `context` over: after a failure, the source has been closed. */
h5reader_status storage_from_source(const h5reader_source *source, void *context, storage **opened);

/* Closes a source, perhaps an unsound one, that never became a storage. */
void source_discard(const h5reader_source *source, void *context);

storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Both read all of it, or fail. The extents must not be empty. */
h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out);
h5reader_status storage_read_extents(const storage *s, const h5reader_extent *extents,
                                     size_t count);

/* Asks for the size again, for readers that cannot be trusted to report a short read. */
h5reader_status storage_check_holds(const storage *s, uint64_t end);

/* The failure of a read that met the end of the source before byte `end`. */
h5reader_status storage_fail_truncated(uint64_t end);

/* ---- An image in memory (image.c) ---- */

/* The image is not copied. */
h5reader_status storage_from_memory(const void *image, size_t bytes, storage **opened);

/* ---- A file (posix.c). These accept any storage; one that is no file has no path. ---- */

h5reader_status storage_open(const char *path, storage **opened);
bool storage_is_file(const storage *s);

/* A path that leads to this very file, whatever has become of its name. */
enum { STORAGE_ALIAS_CAPACITY = 32 };
void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]);

/* Its absolute path, with no symbolic link in it; or "". */
void storage_path(const storage *s, char path[PATH_MAX]);

/* Whether `path` leads to this very file; and whether it does so as a symbolic link. */
bool storage_is_at(const storage *s, const char *path);
bool storage_is_behind_link(const storage *s, const char *path);

/* Equal on all ranks that opened the same file, however they spelt its path. */
uint64_t storage_signature(const storage *s);

/* storage_read at no extra cost, which also tells whether it had to wait for the device. */
h5reader_status storage_read_probing(storage *s, uint64_t offset, uint64_t bytes, void *out,
                                     bool *was_cold);
void storage_announce(const storage *s, uint64_t offset, uint64_t bytes);

#endif
