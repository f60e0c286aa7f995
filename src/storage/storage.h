/* A storage is where bytes come from: a file, an image in memory, or a user's h5reader_source.
 * Every read of data or metadata goes through it, and any thread may make one. */
#ifndef H5READER_STORAGE_STORAGE_H
#define H5READER_STORAGE_STORAGE_H

#include "base/error.h"

#include <h5reader/source.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

typedef enum { NOT_PROBED, PROBED_WARM, PROBED_COLD } probe_result;

/* What the library's own kinds of storage can do besides reading. Each slot may be NULL. */
typedef struct {
    /* Says that these bytes will be read soon. */
    void (*advise)(void *context, uint64_t offset, uint64_t bytes);

    /* Reads, and tells whether that had to wait for the device. Where it cannot tell, it reads
     * nothing and leaves `*result` alone. */
    h5reader_status (*read_probing)(void *context, h5reader_extent extent, probe_result *result);

    /* Fails with H5READER_ERROR_CHANGED unless it still holds the version that was opened. */
    h5reader_status (*check_version)(void *context, bool may_grow);
} storage_slots;

typedef struct storage {
    atomic_size_t references;
    uint64_t serial;     /* no other storage of this process ever has the same; never 0 */
    uint64_t size;       /* when it was opened */
    uint64_t opened_at;  /* as a time_of_day */
    uint64_t identity;   /* equal on the ranks that are known to have the same contents */
    bool may_grow;       /* under a SWMR writer, so that only a cut counts as a change */
    bool has_own_writer; /* the program has it open for writing, and may not have flushed */

    h5reader_source source;
    storage_slots slots;
    void *context;
    struct posix_file *file;  /* NULL unless it is a file */
    struct storage *original; /* whose bytes it gives: itself, unless it is a stand-in */

    _Atomic uint64_t fetches, confirmed_fetches;
    atomic_bool has_changed;
    atomic_uint slow_reads;       /* in a row */
    pthread_mutex_t mutex;        /* around calls to a source that is not thread-safe */
    atomic_uint mutex_generation; /* the fork_generation in which the mutex was made */
} storage;

/* ---- Any storage (storage.c) ---- */

/* Takes `context` over: after a failure, the source has been closed. */
h5reader_status storage_from_source(const h5reader_source *source, void *context, storage **opened);

/* The same for a caller that sets `size` and `identity` itself: the source is asked nothing. */
h5reader_status storage_create(const h5reader_source *source, void *context, storage **created);

/* The same for another way to read the bytes of `original`, which keeps answering for their size,
 * their version and advice. */
h5reader_status storage_stand_in(const h5reader_source *source, void *context, storage *original,
                                 storage **created);

/* Closes a source, perhaps an unsound one, that never became a storage. */
void source_discard(const h5reader_source *source, void *context);

storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Both read all of it from the version that was opened, or fail. No extent may be empty. */
h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out);
h5reader_status storage_read_extents(const storage *s, const h5reader_extent *extents,
                                     size_t count);

/* The same in two steps, since asking for the version costs as much as a short read. The bytes of
 * any number of fetches are good once one storage_confirm has followed them all.
 *
 * `was_cold`, unless it is NULL, tells whether a fetch of one extent had to wait for the device. */
h5reader_status storage_fetch(const storage *s, const h5reader_extent *extents, size_t count,
                              bool *was_cold);

/* Returns `status`, which is that of work on fetched bytes, unless the storage has changed. It
 * asks only if something was fetched since it last did. `s` may be NULL. */
h5reader_status storage_confirm(const storage *s, h5reader_status status);

/* Always asks, for bytes that were read in some other way. `s` may be NULL. */
h5reader_status storage_check_version(const storage *s);

/* Says that these bytes will be fetched soon. */
void storage_advise(const storage *s, uint64_t offset, uint64_t bytes);

/* Both ask for the size again: a file may have grown under a SWMR writer, or been cut short. The
 * second checks the version too. */
h5reader_status storage_size_now(const storage *s, uint64_t *size);
h5reader_status storage_check_holds(const storage *s, uint64_t end);

/* The failure of a read that met the end of the storage before byte `end`. */
h5reader_status storage_fail_truncated(uint64_t end);

/* ---- An image in memory (image.c) ---- */

/* The image is not copied. */
h5reader_status storage_from_memory(const void *image, size_t bytes, storage **opened);

/* ---- A file (posix.c). These accept any storage; one that is no file has no path. ---- */

/* What fstat said when the file was opened. The times are in nanoseconds. */
typedef struct {
    uint64_t device, inode, size, modified, changed;
} file_version;

/* A storage's `identity`, if it was opened as this version. It is below 2^63. */
uint64_t version_identity(const file_version *v);

/* False if there is no such file. The version is zeros if the file cannot be examined. */
bool path_version(const char *path, file_version *version);

/* Now, on the clock of those times. */
uint64_t time_of_day(void);

/* For a file that could not be examined at `time`, since only a later read leads to it. */
h5reader_status check_unchanged_since(uint64_t time, const file_version *v, const char *path);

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

#endif
