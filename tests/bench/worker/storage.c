#include "storage.h"

#include "team.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SLOTS = 4, LATENCY_NANOSECONDS = 500000, NANOSECONDS_A_BYTE = 1 };
enum { MOST_REQUESTS = 4000000, EVICTION_TRIES = 10 };

/* The offset that stands for the descriptor's own position, as in preadv2. */
#define AT_POSITION ((off_t)-1)

typedef struct {
    uint64_t begin, end;
} extent;

/* Shared by the ranks. Only the part of the log that is used takes memory. */
typedef struct {
    _Atomic uint64_t slot_free_at[SLOTS];
    _Atomic size_t logged;
    extent log[MOST_REQUESTS];
} job_state;

static job_state *job;
static struct statx watched_file;
static atomic_bool watching;
static _Atomic uint64_t slow_until_nanoseconds;

static job_state *share_state(void) {
    uint64_t process = (uint64_t)getpid();
    team_most(&process, 1);
    char name[64];
    snprintf(name, sizeof name, "/h5reader-bench-%" PRIu64, process);
    int memory = shm_open(name, O_CREAT | O_RDWR, S_IRUSR | S_IWUSR);
    require(memory >= 0 && ftruncate(memory, sizeof(job_state)) == 0);
    void *shared = mmap(NULL, sizeof(job_state), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    require(shared != MAP_FAILED);
    close(memory);
    team_wait();
    shm_unlink(name);
    return shared;
}

void storage_attach(const char *path) {
    require(statx(AT_FDCWD, path, 0, STATX_INO, &watched_file) == 0);
    job = share_state();
}

void storage_watch(double slow_until) {
    slow_until_nanoseconds = (uint64_t)(slow_until * 1e9);
    watching = true;
}

void storage_unwatch(void) {
    watching = false;
}

uint64_t storage_last_offset(void) {
    require(job->logged > 0);
    return job->log[job->logged - 1].begin;
}

static void log_request(uint64_t offset, uint64_t bytes) {
    size_t place = job->logged++;
    require(place < MOST_REQUESTS);
    job->log[place] = (extent){offset, offset + bytes};
}

static int by_beginning(const void *left, const void *right) {
    uint64_t a = ((const extent *)left)->begin;
    uint64_t b = ((const extent *)right)->begin;
    return (a > b) - (a < b);
}

storage_traffic storage_take_traffic(void) {
    storage_traffic traffic = {0};
    team_wait();
    if (team_rank() == 0) {
        traffic.requests = atomic_exchange(&job->logged, 0);
        qsort(job->log, traffic.requests, sizeof(extent), by_beginning);
    }
    uint64_t reached = 0;
    for (size_t place = 0; place < traffic.requests; place++) {
        extent next = job->log[place];
        traffic.bytes += next.end - next.begin;
        if (next.begin < reached) {
            traffic.repeated_bytes += least_of(next.end, reached) - next.begin;
        }
        reached = next.end > reached ? next.end : reached;
    }
    team_wait();
    return traffic;
}

/* Books the slot that is free first, and returns when the request ends. A slot is a time, not a
 * lock, so a thread that the scheduler wakes late does not hold up the queue. */
static uint64_t book_slot(uint64_t arrival, uint64_t bytes) {
    for (;;) {
        size_t first = 0;
        uint64_t free_at = UINT64_MAX;
        for (size_t slot = 0; slot < SLOTS; slot++) {
            uint64_t time = job->slot_free_at[slot];
            if (time < free_at) {
                first = slot;
                free_at = time;
            }
        }
        uint64_t start = free_at > arrival ? free_at : arrival;
        uint64_t end = start + LATENCY_NANOSECONDS + bytes * NANOSECONDS_A_BYTE;
        if (atomic_compare_exchange_strong(&job->slot_free_at[first], &free_at, end)) {
            return end;
        }
    }
}

/* Unlike fstat, this never asks a file server. */
static bool is_watched(int descriptor) {
    struct statx file;
    return watching &&
           statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &file) == 0 &&
           file.stx_ino == watched_file.stx_ino &&
           file.stx_dev_major == watched_file.stx_dev_major &&
           file.stx_dev_minor == watched_file.stx_dev_minor;
}

static uint64_t bytes_of(const struct iovec *parts, int count) {
    uint64_t bytes = 0;
    for (int part = 0; part < count; part++) {
        bytes += parts[part].iov_len;
    }
    return bytes;
}

static ssize_t real_read(int descriptor, const struct iovec *parts, int count, off_t offset,
                         int flags) {
    if (count == 1 && flags == 0 && offset != AT_POSITION) {
        return syscall(SYS_pread64, descriptor, parts->iov_base, parts->iov_len, offset);
    }
    return syscall(SYS_preadv2, descriptor, parts, count, offset, 0L, flags);
}

/* Each replacement has a name of its own in C, and the C library's for the linker. */
#define REPLACES(name) __asm__(#name) __attribute__((visibility("default")))
#define ALIAS(name, of) \
    extern __typeof__(watched_##of) watched_##name REPLACES(name) __attribute__((alias(#of)))

ssize_t watched_preadv2(int descriptor, const struct iovec *parts, int count, off_t offset,
                        int flags) REPLACES(preadv2);
ssize_t watched_preadv(int descriptor, const struct iovec *parts, int count, off_t offset)
    REPLACES(preadv);
ssize_t watched_readv(int descriptor, const struct iovec *parts, int count) REPLACES(readv);
ssize_t watched_pread(int descriptor, void *out, size_t bytes, off_t offset) REPLACES(pread);
ssize_t watched_read(int descriptor, void *out, size_t bytes) REPLACES(read);

ssize_t watched_preadv2(int descriptor, const struct iovec *parts, int count, off_t offset,
                        int flags) {
    if (!is_watched(descriptor)) {
        return real_read(descriptor, parts, count, offset, flags);
    }
    uint64_t arrival = now_nanoseconds();
    bool slow = arrival < slow_until_nanoseconds;
    if (slow && ((unsigned)flags & (unsigned)RWF_NOWAIT) != 0) {
        errno = EAGAIN;
        return -1;
    }
    /* The real read happens within the modelled time, not on top of it. */
    uint64_t end = slow ? book_slot(arrival, bytes_of(parts, count)) : 0;
    ssize_t bytes = real_read(descriptor, parts, count, offset, flags);
    if (bytes < 0) {
        return bytes;
    }
    off_t begin = offset == AT_POSITION ? lseek(descriptor, 0, SEEK_CUR) - bytes : offset;
    log_request((uint64_t)begin, (uint64_t)bytes);
    if (slow) {
        sleep_until(end);
    }
    return bytes;
}

ssize_t watched_preadv(int descriptor, const struct iovec *parts, int count, off_t offset) {
    return watched_preadv2(descriptor, parts, count, offset, 0);
}

ssize_t watched_readv(int descriptor, const struct iovec *parts, int count) {
    return watched_preadv2(descriptor, parts, count, AT_POSITION, 0);
}

ssize_t watched_pread(int descriptor, void *out, size_t bytes, off_t offset) {
    return watched_preadv2(descriptor, &(struct iovec){out, bytes}, 1, offset, 0);
}

ssize_t watched_read(int descriptor, void *out, size_t bytes) {
    return watched_preadv2(descriptor, &(struct iovec){out, bytes}, 1, AT_POSITION, 0);
}

ALIAS(preadv64v2, preadv2);
ALIAS(preadv64, preadv);
ALIAS(pread64, pread);

void storage_read_part(const char *path, uint64_t part, uint64_t part_count) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    require(descriptor >= 0);
    uint64_t blocks = (uint64_t)lseek(descriptor, 0, SEEK_END) / MIB + 1;
    char *buffer = allocate(MIB, 1);
    for (uint64_t block = blocks * part / part_count; block < blocks * (part + 1) / part_count;
         block++) {
        checked(watched_pread(descriptor, buffer, MIB, (off_t)(block * MIB)));
    }
    free(buffer);
    close(descriptor);
}

static bool is_in_memory(int descriptor) {
    size_t bytes = (size_t)lseek(descriptor, 0, SEEK_END);
    size_t pages = (bytes - 1) / (size_t)getpagesize() + 1;
    unsigned char *states = allocate(pages, 1);
    void *mapping = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    require(mapping != MAP_FAILED && mincore(mapping, bytes, states) == 0);
    size_t resident = 0;
    for (size_t page = 0; page < pages; page++) {
        resident += states[page] & 1U;
    }
    munmap(mapping, bytes);
    free(states);
    return resident > 0;
}

/* Pages that the last run's read-ahead is still fetching survive a first try. */
bool storage_empty_cache(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    require(descriptor >= 0);
    bool emptied = false;
    for (int attempt = 0; attempt < EVICTION_TRIES && !emptied; attempt++) {
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        usleep(2000);
        emptied = !is_in_memory(descriptor);
    }
    close(descriptor);
    return emptied;
}
