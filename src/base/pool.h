/* Threads for one read. They start when first needed and end with it, so the library leaves none
 * behind for fork() or unloading to trip over. */
#ifndef H5READER_BASE_POOL_H
#define H5READER_BASE_POOL_H

#include "base/error.h"
#include "base/linux.h"

enum { MAX_THREADS = 256 };

typedef struct pool pool;

/* `worker` is below the `workers` given to pool_run; the calling thread is worker 0. */
typedef h5reader_status (*pool_task)(void *context, size_t index, size_t worker);

/* Runs tasks 0 to count - 1, roughly in order, and stops at a failure. `*threads` starts as NULL.
 */
h5reader_status pool_run(pool **threads, size_t workers, size_t count, pool_task task,
                         void *context);

/* Threads in use, the caller's included. */
size_t pool_size(const pool *threads);
void pool_free(pool *threads);

#endif
