/* Which file system holds a file, and in what blocks. */
#ifndef H5READER_STORAGE_FILE_SYSTEM_H
#define H5READER_STORAGE_FILE_SYSTEM_H

#include "base/options.h"

typedef struct {
    uint64_t kind; /* a FILE_SYSTEM_ value other than AUTO */
    uint64_t block_bytes;
} file_system;

/* What the kernel says of a file. */
typedef struct {
    uint64_t type;            /* statfs's f_type */
    uint64_t preferred_bytes; /* st_blksize */
    uint64_t size;
    const unsigned char *layout; /* the attribute lustre.lov */
    size_t layout_bytes;
} file_system_facts;

/* A `kind` or `block_bytes` that is not automatic overrides the facts. */
file_system file_system_classify(const file_system_facts *facts, uint64_t kind,
                                 uint64_t block_bytes);
file_system file_system_detect(const char *path, uint64_t kind, uint64_t block_bytes);

bool file_system_is_local(const char *path);

const char *file_system_name(uint64_t kind);

/* The path after a prefix such as "lustre:", which sets `*kind`. A path that exists as it is has no
 * prefix. */
const char *file_system_strip_prefix(const char *path, uint64_t *kind);

#endif
