/* The calls that only Linux has. A port to another system replaces linux.c. */
#ifndef H5READER_BASE_LINUX_H
#define H5READER_BASE_LINUX_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The cores that this process may use: those of its affinity mask, within its CPU quota. */
size_t usable_cores(void);

/* The tightest CPU quota of a control group and its parents, in cores, rounded up; SIZE_MAX if
 * there is none. `membership` is a file like /proc/self/cgroup, and `root` a folder like
 * /sys/fs/cgroup. */
size_t quota_cores(const char *membership, const char *root);

/* The same for memory, in bytes. */
size_t quota_memory(const char *membership, const char *root);

/* The most that one rank's buffers may take by default, and its cache too. Together, those of a
 * node's ranks stay within a quarter of its memory, or of their control group's. */
uint64_t default_memory_limit(uint64_t ranks_in_node);

size_t page_bytes(void);

/* Whether the node's shared memory has this much room now, and this process could map it. */
bool shared_memory_fits(size_t bytes);

/* A second mapping of shared pages, for munmap, which outlives the first; NULL on failure. */
void *map_again(void *pages, size_t bytes);

/* Gives shared pages their memory, zeroed, so that touching them cannot raise SIGBUS. Returns false
 * if there is not enough. */
bool commit_pages(void *pages, size_t bytes);

/* Gives the memory of shared pages back, for every process that maps them. */
void discard_pages(void *pages, size_t bytes);

/* Asks for huge pages wherever whole ones fit in the block. */
void prefer_huge_pages(void *block, uint64_t bytes);

/* Like pread, but gives only what is cached, and fails with EAGAIN instead of waiting. */
ssize_t read_without_waiting(int descriptor, void *out, size_t bytes, off_t offset);

/* A path that leads to an open file, whatever has become of its name. */
enum { DESCRIPTOR_ALIAS_CAPACITY = 32 };
void descriptor_alias(int descriptor, char alias[DESCRIPTOR_ALIAS_CAPACITY]);

/* The same for a descriptor of another process of this user. */
void foreign_descriptor_alias(int process, int descriptor, char alias[DESCRIPTOR_ALIAS_CAPACITY]);

/* An open file's absolute path, with no symbolic link in it; empty if it is unknown. */
void descriptor_path(int descriptor, char path[PATH_MAX]);

/* The magic number of the file system that holds a path; 0 if it is unknown. */
uint64_t file_system_type(const char *path);

/* Returns the attribute's size; 0 if there is none, or it does not fit. */
size_t read_extended_attribute(const char *path, const char *name, void *out, size_t capacity);

#endif
