#include "mpi/source.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "mpi/io.h"

#include <errno.h>
#include <inttypes.h>

/* OMPIO can read nothing, and report success, for a larger piece. */
#define LARGEST_PIECE (64 * MIB)

/* Each open file takes a communicator, of which MPICH has about 2,000 in all. */
enum { MOST_OPEN_FILES = 32 };

typedef struct {
    storage *file;
    MPI_Info hints;
    pthread_t opener;
    pthread_mutex_t in_use; /* held while `handle` is used or changed */
    MPI_File handle;        /* MPI_FILE_NULL while it is closed to make room for others */
    bool has_given_up;
} mpi_source;

/* The sources with an open handle. Opening is collective on MPI_COMM_SELF, so it too needs the
 * mutex. */
static struct {
    pthread_mutex_t mutex;
    mpi_source *sources[MOST_OPEN_FILES];
    size_t oldest;
} open_files = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* A free place among the open files, if need be that of the oldest that nobody is reading. */
static mpi_source **make_room(void) {
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) {
        if (open_files.sources[i] == NULL) {
            return &open_files.sources[i];
        }
    }
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) {
        mpi_source **place = &open_files.sources[open_files.oldest++ % MOST_OPEN_FILES];
        if (pthread_mutex_trylock(&(*place)->in_use) == 0) {
            MPI_File_close(&(*place)->handle);
            pthread_mutex_unlock(&(*place)->in_use);
            *place = NULL;
            return place;
        }
    }
    return NULL;
}

static bool open_by_path(mpi_source *self) {
    mpi_path path;
    if (mpi_path_find(self->file, &path) != NULL) {
        return false;
    }
    mpi_return_file_errors();
    int code = MPI_File_open(MPI_COMM_SELF, path.text, MPI_MODE_RDONLY, self->hints, &self->handle);
    mpi_restore_file_errors();
    if (code != MPI_SUCCESS) {
        self->handle = MPI_FILE_NULL;
    } else if (!mpi_path_is_unchanged(&path)) {
        MPI_File_close(&self->handle);
    }
    return self->handle != MPI_FILE_NULL;
}

static bool ensure_open(mpi_source *self) {
    if (self->handle == MPI_FILE_NULL && !self->has_given_up) {
        pthread_mutex_lock(&open_files.mutex);
        mpi_source **place = make_room();
        if (place != NULL && mpi_has_descriptors() && open_by_path(self)) {
            *place = self;
        }
        self->has_given_up = self->handle == MPI_FILE_NULL;
        pthread_mutex_unlock(&open_files.mutex);
    }
    return self->handle != MPI_FILE_NULL;
}

/* Returns how many bytes MPI-IO surely gave. Some drivers count what was asked for, even past the
 * end of the file, so the last bytes must also have changed. */
static uint64_t read_piece(mpi_source *self, uint64_t offset, uint64_t bytes, char *out) {
    static const char unread[] = {'\xa7', '\x3c', '\xe1', '\x59', '\x8d', '\x16', '\xf2', '\x6b'};
    size_t marked = smaller(bytes, sizeof unread);
    char *mark = out + bytes - marked;
    memcpy(mark, unread, marked);
    MPI_Status result;
    int got = 0;
    if (MPI_File_read_at(self->handle, (MPI_Offset)offset, out, (int)bytes, MPI_BYTE, &result) !=
            MPI_SUCCESS ||
        MPI_Get_count(&result, MPI_BYTE, &got) != MPI_SUCCESS || got < 0) {
        return 0;
    }
    bool overstates = (uint64_t)got >= bytes && memcmp(mark, unread, marked) == 0;
    return overstates ? 0 : smaller((uint64_t)got, bytes);
}

/* What MPI-IO does not give is read from the file itself. That goes on after an interruption, and
 * names the cause of a failure, which OMPIO reports as a short read. But a file system that has
 * just given up on a server is not made to wait for it again. */
static h5reader_status read_extent(mpi_source *self, const h5reader_extent *e) {
    char *out = e->out;
    uint64_t done = 0;
    int cause = 0;
    bool may_call = mpi_has_world() &&
                    (mpi_allows_concurrent_calls() || pthread_equal(self->opener, pthread_self()));
    if (may_call && pthread_mutex_trylock(&self->in_use) == 0) {
        for (uint64_t got = ensure_open(self); got > 0 && done < e->bytes; done += got) {
            errno = 0;
            got = read_piece(self, e->offset + done, smaller(e->bytes - done, LARGEST_PIECE),
                             out + done);
            cause = errno;
        }
        pthread_mutex_unlock(&self->in_use);
    }
    if (done == e->bytes) {
        return H5READER_OK;
    }
    if (cause == EIO || cause == ETIMEDOUT) {
        return FAIL(H5READER_ERROR_IO, "cannot read %" PRIu64 " bytes at %" PRIu64 ": %s", e->bytes,
                    e->offset, strerror(cause));
    }
    return storage_read(self->file, e->offset + done, e->bytes - done, out + done);
}

static h5reader_status read_extents(void *context, const h5reader_extent *extents, size_t count,
                                    uint64_t *bytes_read) {
    *bytes_read = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(read_extent(context, &extents[i]));
        *bytes_read += extents[i].bytes;
    }
    return H5READER_OK;
}

static void close_source(void *context) {
    mpi_source *self = context;
    pthread_mutex_lock(&open_files.mutex);
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) {
        if (open_files.sources[i] == self) {
            open_files.sources[i] = NULL;
        }
    }
    if (mpi_has_world()) {
        if (self->handle != MPI_FILE_NULL) {
            MPI_File_close(&self->handle);
        }
        MPI_Info_free(&self->hints);
    }
    pthread_mutex_unlock(&open_files.mutex);
    pthread_mutex_destroy(&self->in_use);
    storage_release(self->file);
    free(self);
}

h5reader_status mpi_source_open(storage *file, const option_set *o, storage **through) {
    static const h5reader_source table = {.struct_size = sizeof table,
                                          .read = read_extents,
                                          .close = close_source,
                                          .thread_safe = true};
    if (storage_is_file(file) && mpi_has_world()) {
        MPI_Info hints = MPI_INFO_NULL;
        TRY(mpi_hints(o, &hints));
        mpi_source *self = allocate(1, sizeof *self);
        if (self == NULL) {
            MPI_Info_free(&hints);
            return allocated(self);
        }
        *self = (mpi_source){.file = storage_retain(file),
                             .hints = hints,
                             .opener = pthread_self(),
                             .in_use = PTHREAD_MUTEX_INITIALIZER,
                             .handle = MPI_FILE_NULL};
        return storage_stand_in(&table, self, file, through);
    }
    *through = storage_retain(file);
    return H5READER_OK;
}
