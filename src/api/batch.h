/* The dispatcher: validates a batch once, hands it to the backend, and checks what came back. A
 * blocking read and a started one take the same steps. */
#ifndef H5READER_API_BATCH_H
#define H5READER_API_BATCH_H

#include "backends/batch.h"

/* What a batch needs for each read. Its block holds all the requests, then the pointers, and then
 * the counts. */
typedef struct {
    bound_request request;
    h5reader_request *for_backend;
    uint64_t part_count;
} request_room;

struct h5reader_pending {
    read_batch batch; /* its requests are all but those that the library reads itself */
    bound_request *requests;
    size_t count;
    uint64_t number; /* among its group's batches, so that ranks cannot mix up their outcomes */
    bool is_open;    /* it is sound on all ranks, and its outcome is still to come */
    bool is_running; /* in the backend */
    bool holds_handles, got_null;
    unsigned generation; /* the fork_generation in which it began */

    /* These are not zeroed at the start. */
    request_room only;
    failure failure;
};

/* Collective in `group`, which may be NULL. `status` is that of the caller's preparations. A batch
 * that `is_started` outlasts the call, and so keeps its handles open. */
void batch_begin(h5reader_pending *p, h5reader_file *file, rank_group *group,
                 const h5reader_read *reads, size_t count, bool is_started, h5reader_status status);

bool batch_progress(h5reader_pending *p);

/* Collective. Frees all but `p` itself. */
h5reader_status batch_end(h5reader_pending *p);

#endif
