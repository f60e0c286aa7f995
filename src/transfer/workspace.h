/* The threads and buffers that one read uses. A reader keeps them between reads, and makes more
 * when several threads read at once. */
#ifndef H5READER_TRANSFER_WORKSPACE_H
#define H5READER_TRANSFER_WORKSPACE_H

#include "base/pool.h"
#include "transfer/work_list.h"

typedef struct workspace {
    pool *threads;
    worker_memory *workers;
    size_t worker_count;
    uint64_t largest_decoded; /* the decoders hold about twice this each */
    work_list list;
    struct workspace *next_idle;
} workspace;

/* What a reader owns for its reads. */
typedef struct {
    chunk_cache cache;
    workspace *idle;
} executor;

/* `owner` is zeroed. Free it after a failure too. */
h5reader_status executor_create(executor *owner, uint64_t cache_size, size_t threads);

h5reader_status workspace_take(executor *owner, workspace **taken);

/* Keeps it for the next read, with its buffers if they are within `buffer_size`. Takes NULL too. */
void workspace_give_back(executor *owner, workspace *w, uint64_t buffer_size);

h5reader_status workspace_provide_workers(workspace *w, size_t count);

/* A worker's buffer for a request; NULL if out of memory. */
unsigned char *workspace_buffer(workspace *w, size_t worker, uint64_t bytes);

void executor_free(executor *owner);

#endif
