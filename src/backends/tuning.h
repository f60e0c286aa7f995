/* What a backend has learnt of a file's storage, by timing the requests that it makes anyway. */
#ifndef H5READER_BACKENDS_TUNING_H
#define H5READER_BACKENDS_TUNING_H

#include "backends/handles.h"

/* Zero-initialised, it knows nothing. */
typedef struct {
    request_times times;
    bool has_read;
    uint64_t logged_gap;
} tuning;

/* For verbose=true: the costs and what follows from them, whenever they have changed twofold. */
void log_tuning(const h5reader_file *file, tuning *t, const storage_costs *costs,
                const policy *rules);

#endif
