/* How `auto` reads for one process on shared storage. It times the requests that it makes anyway,
 * and chooses its policy anew after each work list. */
#ifndef H5READER_BACKENDS_TUNING_H
#define H5READER_BACKENDS_TUNING_H

#include "backends/handles.h"

/* Of one file. Zero-initialised, it knows nothing. It changes under LOCK_CACHE. */
typedef struct {
    request_times times;
    bool has_read;
    uint64_t logged_gap;
} tuning;

h5reader_status execute_tuned(h5reader_file *file, tuning *t, h5reader_request *const *requests,
                              size_t count);

/* For verbose=true: the costs and what follows from them, whenever they have changed twofold. */
void log_tuning(const h5reader_file *file, tuning *t, const storage_costs *costs,
                const policy *rules);

#endif
