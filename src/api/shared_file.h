/* Makes sure that all ranks read one version of a file, while few of them touch it. */
#ifndef H5READER_API_SHARED_FILE_H
#define H5READER_API_SHARED_FILE_H

#include "backends/handles.h"

/* What the first rank of a node tells the others. Only the used part of the path is sent. */
typedef struct {
    bool is_shared;
    uint64_t name; /* a hash of the absolute name */
    held_file held;
} node_file;

/* What rank 0 tells all about the file that it opened. */
typedef struct {
    uint64_t identity, lasting_identity, inode;
    uint64_t given_path, real_path; /* hashes */
    bool has_identity;              /* false for a source that cannot tell its own */
    bool is_locked;                 /* by a writer */
    node_file node;
} first_file;

/* Of a node_file, the bytes that count. */
static inline size_t node_file_size(const node_file *n) {
    return offsetof(node_file, held.path) + strlen(n->held.path) + 1;
}

/* Each becomes true on all ranks if it is on any, as the words of an agreement. */
enum { HAS_A_COPY, IS_THE_WRITER, FINDING_COUNT };

/* Both set `file->storage`, unless the user gave a source. The first is for rank 0 alone. */
h5reader_status open_first(h5reader_file *file, first_file *first);

/* Collective, but its status is this rank's own. The first rank of each node opens the file; where
 * the options allow it, the others put that off until they read. */
h5reader_status open_after_first(h5reader_file *file, const first_file *first,
                                 uint64_t findings[FINDING_COUNT]);

/* Equal on the ranks that have one file, even while a SWMR writer appends to it. */
uint64_t lasting_identity(const storage *s);

/* Collective. For `file` or a file that it links to, of which some ranks have a copy of their own:
 * fails if samples show that it is not a copy at all. */
h5reader_status compare_copies(const h5reader_file *file, const storage *s);

/* Returns `status`. If that is a failure, its message now names the file. */
static inline h5reader_status blame_file(const h5reader_file *file, h5reader_status status) {
    if (status != H5READER_OK) {
        failure_locate(file->path, NULL);
    }
    return status;
}

#endif
