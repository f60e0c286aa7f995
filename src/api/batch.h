/* The dispatcher: validates a batch once, hands it to the backend, and checks what came back. A
 * blocking read and a started one take the same steps. */
#ifndef H5READER_API_BATCH_H
#define H5READER_API_BATCH_H

#include "backends/batch.h"

struct h5reader_pending {
    read_batch batch; /* its requests are all but those that the library reads itself */
    bound_request *requests;
    size_t count;
    bool is_open;    /* the ranks have agreed on it, and will agree on its outcome */
    bool is_running; /* in the backend */
    bool holds_handles, got_null;
    failure failure; /* only its status starts with a value */
};

/* Collective in `group`, which may be NULL. `status` is that of the caller's preparations. A batch
 * that `is_started` outlasts the call, and so keeps its handles open. */
void batch_begin(h5reader_pending *p, h5reader_file *file, rank_group *group,
                 const h5reader_read *reads, size_t count, bool is_started, h5reader_status status);

bool batch_progress(h5reader_pending *p);

/* Collective. Frees all but `p` itself. */
h5reader_status batch_end(h5reader_pending *p);

#endif
