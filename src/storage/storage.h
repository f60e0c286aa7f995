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
    atomic_size_t references;
    uint64_t serial;   /* no other storage of this process ever has the same; never 0 */
    uint64_t size;     /* when it was opened */
    uint64_t identity; /* equal on the ranks that are known to have the same contents */
    bool is_copy;      /* of rank 0's, as far as samples show; so its metadata must be compared */

    h5reader_source source;
    void *context;
    pthread_mutex_t mutex;        /* around calls to a source that is not thread-safe */
    atomic_uint mutex_generation; /* the fork_generation in which the mutex was made */
} storage;

/* ---- Any source (storage.c) ---- */

/* Takes `context` over: after a failure, the source has been closed. */
h5reader_status storage_from_source(const h5reader_source *source, void *context, storage **opened);

/* The same for a caller that sets `size` and `identity` itself: the source is asked nothing. */
h5reader_status storage_create(const h5reader_source *source, void *context, storage **created);

/* Closes a source, perhaps an unsound one, that never became a storage. */
void source_discard(const h5reader_source *source, void *context);

storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Both read all of it, or fail. The extents must not be empty. */
h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out);
h5reader_status storage_read_extents(const storage *s, const h5reader_extent *extents,
                                     size_t count);

/* Both ask for the size again: a file may have grown under a SWMR writer, or been cut short. */
h5reader_status storage_size_now(const storage *s, uint64_t *size);
h5reader_status storage_check_holds(const storage *s, uint64_t end);

/* Returns `status`. If that says "damaged", and the source has grown, so does the message now. */
h5reader_status storage_explain(const storage *s, h5reader_status status);

/* The failure of a read that met the end of the source before byte `end`. */
h5reader_status storage_fail_truncated(uint64_t end);

/* ---- An image in memory (image.c) ---- */

/* The image is not copied. */
h5reader_status storage_from_memory(const void *image, size_t bytes, storage **opened);

/* ---- A file (posix.c). These accept any storage; one that is no file has no path. ---- */

/* What fstat said when the file was opened. The times are in nanoseconds. */
typedef struct {
    uint64_t device, inode, size, modified, changed;
} file_version;

typedef struct {
    int process, descriptor;
} file_holder;

/* A file that another process of this node has open. Plain data, so that it can be sent. */
typedef struct {
    file_version version;
    file_holder holder;
    char path[PATH_MAX];
} held_file;

h5reader_status storage_open(const char *path, storage **opened);

/* Touches nothing until the first read, which opens the file and checks that it is the one held.
 * With NULL for `held` it is storage_open. */
h5reader_status storage_open_deferred(const char *path, const held_file *held, storage **opened);

/* Only for a file from storage_open. */
void storage_describe_held(const storage *s, held_file *held);

/* Opens a deferred file now. Reads do this themselves. */
h5reader_status storage_ensure_open(const storage *s);

bool storage_is_file(const storage *s);
bool storage_is_deferred(const storage *s);
int storage_descriptor(const storage *s);              /* -1 unless it is an open file */
const file_version *storage_version(const storage *s); /* NULL unless it is a file */

/* Puts the working directory before a relative path. Looks at no file. */
void absolute_name(const char *path, char name[PATH_MAX]);

/* A path that leads to this very file, whatever has become of its name. */
enum { STORAGE_ALIAS_CAPACITY = 32 };
void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]);

/* Its absolute path, with no symbolic link in it; or "". */
void storage_path(const storage *s, char path[PATH_MAX]);

/* Whether `path` leads to this very file; and whether it does so as a symbolic link. */
bool storage_is_at(const storage *s, const char *path);
bool storage_is_behind_link(const storage *s, const char *path);

/* Whether the path that it was opened by has since led to another file, or the file has changed. */
bool storage_was_replaced(const storage *s);

/* storage_read at no extra cost, which also tells whether it had to wait for the device. */
h5reader_status storage_read_probing(storage *s, uint64_t offset, uint64_t bytes, void *out,
                                     bool *was_cold);
void storage_announce(const storage *s, uint64_t offset, uint64_t bytes);

#endif
