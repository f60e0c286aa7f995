/* What the tests of several ranks share. */
#ifndef TESTS_COLLECTIVE_JOB_H
#define TESTS_COLLECTIVE_JOB_H

#include "sample.h"
#include "trace.h"

#include <mpi.h>

enum { WIDE_SIZE = 1 << 20, WIDE_BYTES = 4 * WIDE_SIZE, WIDE_CHUNK = 1 << 13, KIB = 1024 };

/* A group set-up: the sample file, and one whose "contiguous" and "gzip" have WIDE_SIZE values. */
int job_setup(void **state);
const char *wide_path(void);

/* Collective. Every rank has this status and the same message, which has `text` and names `rank`
 * unless that is ANY_RANK. */
enum { ANY_RANK = -1 };
void check_one_outcome(h5reader_status status, h5reader_status expected, int rank,
                       const char *text);

/* What one read cost. */
typedef struct {
    h5reader_statistics own, total, most;
    const request_trace *trace; /* this rank's */
    uint64_t readers;           /* ranks that made a request */
} cost;

/* Collective. Reads from the wide file with the collective backend and these further options. */
cost cost_of_ranges(const char *options, const char *name, const h5reader_range *ranges,
                    size_t count);

/* Collective. The ranks take turns at runs of `length`, within each of the stretches. */
cost cost_of_interleaved(const char *options, const char *name, uint64_t length,
                         const h5reader_range *stretches, size_t count);

/* Collective. The same over the whole of "contiguous", in runs of 64. */
cost cost_of_dense(const char *options);

#endif
