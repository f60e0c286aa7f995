/* The calls that only Linux has. A port to another system replaces linux.c. */
#ifndef H5READER_BASE_LINUX_H
#define H5READER_BASE_LINUX_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The cores that this process may use: those of its affinity mask, within its CPU quota. */
size_t usable_cores(void);

/* The tightest CPU quota of a control group and its parents, in cores, rounded up; SIZE_MAX if
 * there is none. `membership` is a file like /proc/self/cgroup, and `root` a folder like
 * /sys/fs/cgroup. */
size_t quota_cores(const char *membership, const char *root);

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
