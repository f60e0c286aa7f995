/* What the public handles are. Each holds a reference to the one it came from, so they may be
 * closed in any order. */
#ifndef H5READER_BACKENDS_HANDLES_H
#define H5READER_BACKENDS_HANDLES_H

#include "mpi/group.h"
#include "transfer/executor.h"
#include "transfer/parts.h"

struct h5reader {
    atomic_size_t references;
    option_set settings;
    rank_group *group;
    const char *absence; /* why the communicator it was given is of no use */
    _Atomic uint64_t files_opened;
    executor executor;
    _Atomic(void *) interop;
    void (*free_interop)(h5reader *reader); /* closes the files that src/interop remembers */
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
    h5reader_delegate *shared_decoder; /* `collective`, once `auto` has needed it beside `serial` */
    h5reader_delegate *delegates;      /* all open backends, each before those it delegates to */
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

/* Unless the selection is a product, the sink is not used and the footprint is empty. */
typedef struct {
    stored_dataset *dataset;
    const h5reader_selection *selection;
    sink *sink;
    footprint footprint;
} wanted_read;

typedef struct {
    h5reader_request base;
    wanted_read wanted;
    output output;
    part_list parts; /* of points or a union */
    bool is_padding; /* it selects nothing, and only matches another rank's request */
    local_read read; /* the product, or those parts */
    /* Set by a built-in backend that read it collectively, and by one that had to change its way.
     */
    bool was_collective;
    const char *independent_reason;
} bound_request;

static inline bound_request *bound(h5reader_request *request) {
    return (bound_request *)request;
}

/* Hands the requests to a consumer, as one stream. */
h5reader_status stream_requests(consumer *c, const policy *rules, h5reader_request *const *requests,
                                size_t count);

/* Reads them in this process, on its reader's executor. */
h5reader_status execute_requests(h5reader_file *file, const policy *rules,
                                 h5reader_request *const *requests, size_t count);

/* The requests' reads side by side, for free(); NULL if out of memory. */
local_read *list_reads(h5reader_request *const *requests, size_t count);

#endif
