/* What a batch would cost on any number of ranks. One process runs the real planner for each rank
 * in turn, and reads no data: only chunk indexes. */
#ifndef H5READER_PLAN_H
#define H5READER_PLAN_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each rank reads its one selection from all the datasets, into packed arrays of their own types.
 */
typedef struct {
    size_t struct_size;
    const char *options; /* as for h5reader_create_mpi */
    int rank_count;
    int node_count;                    /* 0: one */
    h5reader_dataset *const *datasets; /* of one file */
    size_t dataset_count;
    const h5reader_selection *const *selections; /* one a rank */

    /* Optional: told of each request. For a dataset that goes through H5Dread, a request is one
     * block handed to HDF5, and its offset is UINT64_MAX. */
    void (*on_request)(void *context, uint64_t offset, uint64_t bytes);
    void *context;
} h5reader_job;

/* The counts in `total` and `most` are those that h5reader_job_statistics would give for the batch;
 * times, threads, hints, metadata and collective calls are left 0. The library owns the struct and
 * may extend it. */
typedef struct {
    const char *backend;
    const h5reader_statistics *total;
    const h5reader_statistics *most;
    uint64_t most_messages_received;
    uint64_t most_memory_bytes; /* buffers and plans, beyond the output and the selection */
} h5reader_plan;

/* Local. Models serial, aggregating and collective, or the one of them that `auto` would take. */
H5READER_API h5reader_plan *h5reader_plan_job(const h5reader_job *job);
H5READER_API void h5reader_plan_free(h5reader_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
