#include "base/linux.h"

#include "base/arithmetic.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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

/* Each line is "number:controllers:group". Version 2 names no controllers. */
size_t quota_cores(const char *membership, const char *root) {
    uint64_t cores = SIZE_MAX;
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
             end != NULL && (*controllers == '\0' || strstr(controllers, "cpu") != NULL);
             end = strrchr(group, '/')) {
            char folder[2 * PATH_MAX];
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
            cores = smaller(cores, quota_of_group(folder));
        }
    }
    if (file != NULL) {
        (void)fclose(file);
    }
    return cores;
}

static size_t own_quota;

static void find_own_quota(void) {
    own_quota = quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
}

size_t usable_cores(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_own_quota);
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

ssize_t read_without_waiting(int descriptor, void *out, size_t bytes, off_t offset) {
    return preadv2(descriptor, &(struct iovec){out, bytes}, 1, offset, RWF_NOWAIT);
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
