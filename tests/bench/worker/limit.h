/* The least that a read could cost: bare pread of the pages touched, and bare libdeflate of the
 * chunks touched. Finding them is not timed, and nothing is unshuffled or extracted. */
#ifndef BENCH_LIMIT_H
#define BENCH_LIMIT_H

#include "picks.h"

typedef struct limit limit;

/* The file must be attached to the storage watcher. */
limit *prepare_limit(const char *path, const table *of, const picks *wanted, void *out);
void free_limit(limit *prepared);

/* The reader "+bare" has one thread, "+bare-threads" one a core and "+bare-many" 16. "+bare-hinted"
 * announces every page first. Returns the threads used. */
size_t run_limit(const limit *prepared, const char *reader);

/* The bytes of the file that hold the chunk which begins at this index of the first axis. */
h5reader_range locate_chunk(hid_t dataset, uint64_t first_row);

#endif
