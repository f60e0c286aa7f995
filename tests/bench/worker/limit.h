/* The least that a read could cost: bare pread of the pages touched, and bare libdeflate of the
 * chunks touched. Finding them is not timed, and nothing is unshuffled or extracted. */
#ifndef BENCH_LIMIT_H
#define BENCH_LIMIT_H

#include "picks.h"

typedef struct limit limit;

/* The file must be attached to the storage watcher. */
limit *prepare_limit(const char *path, const table *of, const picks *wanted, void *out);
void free_limit(limit *prepared);

/* With `hinted`, announces every page first. */
void run_limit(const limit *prepared, size_t threads, bool hinted);

size_t usable_cores(void);

#endif
