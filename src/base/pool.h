/* Worker threads. They start when first needed, and sleep between runs. The child of a fork has
 * none of them, and starts its own. */
#ifndef H5READER_BASE_POOL_H
#define H5READER_BASE_POOL_H

#include "base/error.h"
#include "base/linux.h"
#include "base/threads.h"

typedef struct pool pool;

/* `worker` is below the `workers` given to pool_run; the calling thread is worker 0. */
typedef h5reader_status (*pool_task)(void *context, size_t index, size_t worker);

/* Runs tasks 0 to count - 1, roughly in order, and stops at a failure. `*threads` starts as NULL.
 */
h5reader_status pool_run(pool **threads, size_t workers, size_t count, pool_task task,
                         void *context);

/* How many workers are worth waking, from 1 to `most`, for tasks that take as long as copying
 * `cost` bytes. */
size_t workers_for(uint64_t cost, size_t most);

/* Threads started so far, and the caller's. */
size_t pool_size(const pool *threads);
void pool_free(pool *threads);

/* Selections are sorted when they are made, and belong to no reader. So a reader lends up to
 * `workers` threads of its pool to such work whenever the pool is idle, until pool_free. */
h5reader_status pool_lend(pool **threads, size_t workers);

/* Like pool_run, on an idle lent pool, or else on the calling thread alone. Tasks cannot fail. */
void run_on_lent_threads(size_t count, pool_task task, void *context);

#endif
