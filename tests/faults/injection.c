#include "injection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/uio.h>

enum { MOST_LIVE = 1 << 16 };

static _Atomic fault armed;
static atomic_uint_least64_t calls, hints;
static uint64_t failing_call;
static bool is_lasting;
static int error_without_waiting;

/* A list, not a count: the library also frees memory that HDF5 and the C library allocated. */
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;
static void *live[MOST_LIVE];
static size_t live_count;

void inject(fault kind, uint64_t number, bool lasting) {
    calls = 0;
    failing_call = number;
    is_lasting = lasting || kind == FAULT_END_OF_FILE;
    armed = kind;
}

bool injection_end(void) {
    return atomic_exchange(&armed, FAULT_NONE) != FAULT_NONE && calls >= failing_call;
}

static bool strikes(fault kind) {
    if (armed != kind) {
        return false;
    }
    uint64_t number = ++calls;
    return number == failing_call || (is_lasting && number > failing_call);
}

void refuse_reads_without_waiting(int error) {
    error_without_waiting = error;
}

size_t live_allocations(void) {
    return live_count;
}

uint64_t read_ahead_calls(void) {
    return hints;
}

static void *remember(void *memory) {
    pthread_mutex_lock(&live_lock);
    if (live_count == MOST_LIVE) {
        abort();
    }
    if (memory) {
        live[live_count++] = memory;
    }
    pthread_mutex_unlock(&live_lock);
    return memory;
}

static void forget(const void *memory) {
    pthread_mutex_lock(&live_lock);
    for (size_t i = live_count; memory && i-- > 0;) {
        if (live[i] == memory) {
            live[i] = live[--live_count];
            break;
        }
    }
    pthread_mutex_unlock(&live_lock);
}

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return strikes(FAULT_NO_MEMORY) ? NULL : remember(__real_malloc(size));
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return strikes(FAULT_NO_MEMORY) ? NULL : remember(__real_calloc(count, size));
}

void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size) {
    if (strikes(FAULT_NO_MEMORY)) {
        return NULL;
    }
    forget(memory);
    return remember(__real_realloc(memory, size));
}

char *__real_strdup(const char *text);
char *__wrap_strdup(const char *text) {
    return strikes(FAULT_NO_MEMORY) ? NULL : remember(__real_strdup(text));
}

void __real_free(void *memory);
void __wrap_free(void *memory) {
    forget(memory);
    __real_free(memory);
}

/* False if the read is to fail, with errno set. It may shorten the read. */
static bool admit_read(size_t *bytes) {
    if (strikes(FAULT_READ_ERROR) || strikes(FAULT_INTERRUPTED)) {
        errno = armed == FAULT_INTERRUPTED ? EINTR : EIO;
        return false;
    }
    if (strikes(FAULT_END_OF_FILE)) {
        *bytes = 0;
    } else if (strikes(FAULT_PARTIAL_READ)) {
        *bytes -= *bytes / 2;
    }
    return true;
}

ssize_t __real_pread(int file, void *out, size_t bytes, off_t offset);
ssize_t __wrap_pread(int file, void *out, size_t bytes, off_t offset) {
    return admit_read(&bytes) ? __real_pread(file, out, bytes, offset) : -1;
}

/* Reads only the first part, as the real one may. */
ssize_t __wrap_preadv2(int file, const struct iovec *parts, int count, off_t offset, int flags) {
    (void)count;
    if (flags != 0 && error_without_waiting != 0) {
        errno = error_without_waiting;
        return -1;
    }
    return __wrap_pread(file, parts->iov_base, parts->iov_len, offset);
}

int __real_posix_fadvise(int file, off_t offset, off_t bytes, int advice);
int __wrap_posix_fadvise(int file, off_t offset, off_t bytes, int advice) {
    hints += advice == POSIX_FADV_WILLNEED;
    return __real_posix_fadvise(file, offset, bytes, advice);
}

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    return strikes(FAULT_NO_THREAD) ? EAGAIN
                                    : __real_pthread_create(thread, attributes, run, argument);
}

#if H5READER_HAVE_MPI
#include <mpi.h>

int __wrap_MPI_File_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *file) {
    return strikes(FAULT_NO_MPI_FILE) ? MPI_ERR_ACCESS
                                      : PMPI_File_open(comm, path, mode, info, file);
}

/* Parallel HDF5 calls this one, so it stands in for MPI's own. The rank takes part, and then fails.
 */
int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status) {
    int result = PMPI_File_read_at_all(fh, offset, buf, count, datatype, status);
    return strikes(FAULT_READ_ERROR) ? MPI_ERR_IO : result;
}

/* Interrupted and partial reads of MPI-IO have tests of their own, in tests/collective. */
int __wrap_MPI_File_read_at(MPI_File file, MPI_Offset offset, void *out, int count,
                            MPI_Datatype type, MPI_Status *status) {
    if (strikes(FAULT_READ_ERROR)) {
        return MPI_ERR_IO;
    }
    return PMPI_File_read_at(file, offset, out, strikes(FAULT_END_OF_FILE) ? 0 : count, type,
                             status);
}
#endif
