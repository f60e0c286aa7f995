/* An open file. Any thread may read it. */
#ifndef H5READER_STORAGE_STORAGE_H
#define H5READER_STORAGE_STORAGE_H

#include "base/error.h"

#include <limits.h>
#include <stdatomic.h>

typedef struct {
    int descriptor; /* first, because HDF5 takes a file's handle for a pointer to it */
    atomic_size_t references;
    uint64_t size; /* when it was opened */
    uint64_t device, inode;
    atomic_bool cannot_probe;
} storage;

h5reader_status storage_open(const char *path, storage **opened);
storage *storage_retain(storage *s);
void storage_release(storage *s);

/* A path that leads to this very file, whatever has become of its name. */
enum { STORAGE_ALIAS_CAPACITY = 32 };
void storage_alias(const storage *s, char alias[STORAGE_ALIAS_CAPACITY]);

/* Its absolute path, with no symbolic link in it. */
void storage_path(const storage *s, char path[PATH_MAX]);

/* Whether `path` leads to this very file; and whether it does so as a symbolic link. */
bool storage_is_at(const storage *s, const char *path);
bool storage_is_behind_link(const storage *s, const char *path);

/* Equal on all ranks that opened the same file, however they spelt its path. */
uint64_t storage_signature(const storage *s);

/* Reads all of it, or fails. */
h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out);

/* The same, at no extra cost, and tells whether it had to wait for the device. */
h5reader_status storage_read_probing(storage *s, uint64_t offset, uint64_t bytes, void *out,
                                     bool *was_cold);
void storage_announce(const storage *s, uint64_t offset, uint64_t bytes);

/* For readers that cannot be trusted to report a short read. */
h5reader_status storage_check_holds(const storage *s, uint64_t end);

#endif
