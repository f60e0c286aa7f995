#include "base/linux.h"

#include "base/arithmetic.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The first two numbers of a small file. What is absent, negative or "max" gives 0. */
static void read_numbers(const char *folder, const char *name, uint64_t numbers[2]) {
    char path[2 * PATH_MAX + 32];
    char text[64] = "";
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file != NULL) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
    }
    char *rest = text;
    long long first = strtoll(text, &rest, 10);
    numbers[0] = first > 0 ? (uint64_t)first : 0;
    numbers[1] = strtoull(rest, NULL, 10);
}

/* Version 2 of control groups has the quota and its period in one file, and version 1 in two. */
static uint64_t quota_of_group(const char *folder) {
    uint64_t quota[2];
    read_numbers(folder, "cpu.max", quota);
    if (quota[0] == 0) {
        uint64_t period[2];
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? divide_up(quota[0], quota[1]) : SIZE_MAX;
}

/* Version 2 slows a group down above memory.high, and kills it above memory.max. */
static uint64_t memory_of_group(const char *folder) {
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    uint64_t least = SIZE_MAX;
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        uint64_t limit[2];
        read_numbers(folder, names[i], limit);
        least = limit[0] > 0 ? smaller(least, limit[0]) : least;
    }
    return least;
}

/* Each line of `membership` is "number:controllers:group". Version 2 names no controllers. */
static uint64_t tightest_limit(const char *membership, const char *root, const char *controller,
                               uint64_t (*limit_of_group)(const char *folder)) {
    uint64_t least = SIZE_MAX;
    char line[PATH_MAX];
    FILE *file = fopen(membership, "re");
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        char *controllers = strchr(line, ':');
        char *group = controllers != NULL ? strchr(++controllers, ':') : NULL;
        if (group == NULL) {
            continue;
        }
        *group++ = '\0';
        group[strcspn(group, "\n")] = '\0';
        for (char *end = group + strlen(group);
             end != NULL && (*controllers == '\0' || strstr(controllers, controller) != NULL);
             end = strrchr(group, '/')) {
            char folder[2 * PATH_MAX];
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
            least = smaller(least, limit_of_group(folder));
        }
    }
    if (file != NULL) {
        (void)fclose(file);
    }
    return least;
}

size_t quota_cores(const char *membership, const char *root) {
    return tightest_limit(membership, root, "cpu", quota_of_group);
}

size_t quota_memory(const char *membership, const char *root) {
    return tightest_limit(membership, root, "memory", memory_of_group);
}

static pthread_once_t limits_found = PTHREAD_ONCE_INIT;
static size_t own_quota;
static uint64_t own_memory;

static void find_limits(void) {
    own_quota = quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
    own_memory = smaller(saturating_product((uint64_t)sysconf(_SC_PHYS_PAGES), page_bytes()),
                         quota_memory("/proc/self/cgroup", "/sys/fs/cgroup"));
}

uint64_t default_memory_limit(uint64_t ranks_in_node) {
    pthread_once(&limits_found, find_limits);
    return larger(own_memory / 8 / ranks_in_node, 1);
}

size_t usable_cores(void) {
    pthread_once(&limits_found, find_limits);
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : smaller((uint64_t)cores, own_quota);
}

void prefer_huge_pages(void *block, uint64_t bytes) {
    const uint64_t huge_page = 2 * MIB;
    uint64_t lead = (huge_page - (uintptr_t)block % huge_page) % huge_page;
    if (block != NULL && bytes >= lead + huge_page) {
        (void)madvise((char *)block + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
    }
}

size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* MPI libraries keep shared memory in files under /dev/shm, so the limit on a file's size applies.
 */
bool shared_memory_fits(size_t bytes) {
    struct statfs system;
    struct rlimit file_size;
    if (statfs("/dev/shm", &system) != 0 || getrlimit(RLIMIT_FSIZE, &file_size) != 0 ||
        bytes > file_size.rlim_cur ||
        (system.f_blocks > 0 && bytes / (size_t)system.f_bsize >= system.f_bavail)) {
        return false;
    }
    void *addresses = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return addresses != MAP_FAILED && munmap(addresses, bytes) == 0;
}

void *map_again(void *pages, size_t bytes) {
    void *again = mremap(pages, 0, bytes, MREMAP_MAYMOVE);
    return again != MAP_FAILED ? again : NULL;
}

/* The kernel writes the pages for us. Where we would get SIGBUS, it gets EFAULT. */
bool commit_pages(void *pages, size_t bytes) {
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    size_t done = 0;
    while (zeros >= 0 && done < bytes) {
        ssize_t written = read(zeros, (char *)pages + done, bytes - done);
        if (written > 0) {
            done += (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            break;
        }
    }
    if (zeros >= 0) {
        close(zeros);
    }
    return done == bytes;
}

void discard_pages(void *pages, size_t bytes) {
    (void)madvise(pages, bytes, MADV_REMOVE);
}

/* glibc has preadv2 and RWF_NOWAIT only from 2.27 on. */
ssize_t read_without_waiting(int descriptor, void *out, size_t bytes, off_t offset) {
#ifdef RWF_NOWAIT
    return preadv2(descriptor, &(struct iovec){out, bytes}, 1, offset, RWF_NOWAIT);
#else
    (void)descriptor, (void)out, (void)bytes, (void)offset;
    errno = ENOSYS;
    return -1;
#endif
}

void descriptor_alias(int descriptor, char alias[DESCRIPTOR_ALIAS_CAPACITY]) {
    (void)snprintf(alias, DESCRIPTOR_ALIAS_CAPACITY, "/proc/self/fd/%d", descriptor);
}

void foreign_descriptor_alias(int process, int descriptor, char alias[DESCRIPTOR_ALIAS_CAPACITY]) {
    (void)snprintf(alias, DESCRIPTOR_ALIAS_CAPACITY, "/proc/%d/fd/%d", process, descriptor);
}

void descriptor_path(int descriptor, char path[PATH_MAX]) {
    char alias[DESCRIPTOR_ALIAS_CAPACITY];
    descriptor_alias(descriptor, alias);
    ssize_t length = readlink(alias, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

uint64_t file_system_type(const char *path) {
    struct statfs system;
    return statfs(path, &system) == 0 ? (uint64_t)system.f_type : 0;
}

size_t read_extended_attribute(const char *path, const char *name, void *out, size_t capacity) {
    ssize_t bytes = getxattr(path, name, out, capacity);
    return bytes > 0 ? (size_t)bytes : 0;
}
