/* Moves what some clients want of one dataset from the file to their sinks. A process that reads
 * for itself is the only client; an aggregator has many. */
#ifndef H5READER_TRANSFER_TRANSFER_H
#define H5READER_TRANSFER_TRANSFER_H

#include "base/pool.h"
#include "hdf5/dataset.h"
#include "plan/blocks.h"
#include "selection/selection.h"

typedef struct {
    buffer request;
    decoder decoder;
} worker_memory;

/* Threads and buffers, kept for the transfers of one batch. Zero-initialised, it is ready. */
typedef struct {
    pool *threads;
    worker_memory *workers;
    size_t worker_count;
} workspace;

void workspace_free(workspace *w);
uint64_t workspace_bytes(const workspace *w);

/* Replaces pread, and is called on the calling thread only. */
typedef struct {
    h5reader_status (*fetch)(void *context, const stored_dataset *d, uint64_t offset,
                             uint64_t bytes, void *out);
    void *context;
    bool dry; /* `out` is NULL, and the sinks get no data */
} fetcher;

typedef struct {
    stored_dataset *dataset;
    const policy *rules;
    meter *meter;
    workspace *workspace;
    const fetcher *fetcher; /* NULL: pread */
    h5reader_range window;  /* in units */

    const footprint *footprints; /* none empty */
    sink *const *sinks;
    size_t client_count;

    /* Set by an aggregator, whose sinks serve the calling thread only. */
    h5reader_status (*leave_to_owner)(sink *owner, h5reader_range units);
} transfer;

h5reader_status transfer_run(const transfer *t);

enum { MOST_IN_STEP = 16 };

/* Whether two datasets are contiguous columns of one table. */
bool can_go_in_step(const stored_dataset *a, const stored_dataset *b);

/* For an aggregator. Makes the requests that transfer_run would, but in the order of their rows, so
 * that a client gets the columns of its records together. Transfers may have no clients. */
h5reader_status transfer_in_step(const transfer *columns, size_t count);

/* One read of this process's own. */
typedef struct {
    stored_dataset *dataset;
    const h5reader_selection *selection; /* checked against the dataset */
    sink *sink;
    footprint footprint;
} wanted_read;

/* Makes its footprint, which the caller frees after a failure too. */
h5reader_status wanted_read_bind(wanted_read *read);

/* `setting` needs no dataset and no clients. An empty window stands for the whole dataset. */
h5reader_status transfer_own(const wanted_read *read, transfer setting);

/* The rest is shared by the ways of transferring. */

static inline bool is_dry(const transfer *t) {
    return t->fetcher != NULL && t->fetcher->dry;
}

/* The next block that this process is to fetch; it has no clients after the last. */
h5reader_status next_own_block(const transfer *t, block_planner *planner, block *next);

/* Gathers a span of elements, or one chunk, for each of its clients. */
h5reader_status deliver_block(const transfer *t, const block *b, const fetched *from);

/* A worker's buffer. A dry run gets NULL, and only notes the size. */
h5reader_status request_buffer(const transfer *t, size_t worker, uint64_t bytes,
                               unsigned char **memory);

/* Runs tasks on as many of `most` threads as `cost`, in bytes copied, makes worthwhile. */
h5reader_status run_tasks(const transfer *t, size_t most, uint64_t cost, size_t count,
                          pool_task task, void *context);

h5reader_status transfer_spans(const transfer *t, block_planner *planner);
h5reader_status relay_next_span(const transfer *t, block_planner *planner);
h5reader_status transfer_chunks(const transfer *t, block_planner *planner);

#endif
