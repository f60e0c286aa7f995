/* What the public handles are. Each holds a reference to the one it came from, so they may be
 * closed in any order. */
#ifndef H5READER_BACKENDS_HANDLES_H
#define H5READER_BACKENDS_HANDLES_H

#include "decode/output.h"
#include "mpi/group.h"
#include "transfer/transfer.h"

struct h5reader {
    atomic_size_t references;
    option_set settings;
    rank_group *group;
    const char *absence; /* why the communicator it was given is of no use */
    _Atomic uint64_t files_opened;
};

/* The built-in backends find the options behind the public site. */
typedef struct {
    h5reader_site base;
    const option_set *settings;
} file_site;

struct h5reader_file {
    atomic_size_t references;
    h5reader *reader;
    char *path;
    uint64_t number; /* among the reader's files: the same on all ranks */
    file_site site;
    size_t cores;
    storage *storage; /* NULL under a backend's own file driver */
    hdf5_file hdf5;
    bool is_open;
    meter meter;

    h5reader_delegate *backend;
    h5reader_delegate *delegates; /* all open backends, each before those it delegates to */
    const char *fallback_reason;
    _Atomic(const char *) independent_reason;
};

struct h5reader_dataset {
    atomic_size_t references;
    h5reader_file *file;
    char *name;
    uint64_t signature;
    h5reader_dataset *whole; /* itself, unless it is a field */
    element_part part;
    h5reader_dataset_info info;
    bool known_to_backends;
    stored_dataset stored; /* of a whole one */
};

typedef struct {
    h5reader_request base;
    wanted_read wanted;
    output output;
    atomic_bool delivered_from_outside; /* through h5reader_deliver */

    /* Set by a built-in backend that read it collectively, and by one that had to change its way.
     */
    bool was_collective;
    const char *detour;
} bound_request;

static inline bound_request *bound(h5reader_request *request) {
    return (bound_request *)request;
}

#endif
