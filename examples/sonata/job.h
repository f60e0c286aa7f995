/* The examples' own use of MPI, and all that changes without it. */
#ifndef JOB_H
#define JOB_H

#include <h5reader.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if H5READER_USE_MPI
static inline void job_start(void) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
}

static inline int job_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static inline uint64_t job_sum(uint64_t value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static inline void job_finish(void) {
    MPI_Finalize();
}
#else
static inline void job_start(void) {
}

static inline int job_rank(void) {
    return 0;
}

static inline uint64_t job_sum(uint64_t value) {
    return value;
}

static inline void job_finish(void) {
}
#endif

/* The time at which the last rank got here. */
static inline double job_seconds(void) {
    struct timespec now;
    job_sum(0);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Ends the job with `message` unless `ok`, which must be the same on all ranks. */
static inline void job_require(bool ok, const char *message) {
    if (!ok) {
        if (job_rank() == 0) {
            fprintf(stderr, "%s\n", message != NULL ? message : h5reader_error_message());
        }
        job_finish();
        exit(EXIT_FAILURE);
    }
}

/* For the result of an h5reader call, which has the same outcome on all ranks. */
static inline void require(bool ok) {
    job_require(ok, NULL);
}

static inline void *job_allocate(uint64_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    job_require(job_sum(memory == NULL) == 0 && memory != NULL, "out of memory");
    return memory;
}

#endif
