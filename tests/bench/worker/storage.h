/* The file under test, seen from outside every library. The program defines the C library's read
 * calls itself, so those of HDF5, MPI and h5reader all pass through here.
 *
 * Slow storage is a model: each request of the job waits for one of 4 slots, then takes 0.5 ms plus
 * its bytes at 1 GB/s. It has no cache, so RWF_NOWAIT always fails and hints do nothing. */
#ifndef BENCH_STORAGE_H
#define BENCH_STORAGE_H

#include "common.h"

typedef struct {
    uint64_t requests;
    uint64_t bytes;
    uint64_t repeated_bytes; /* that an earlier request had read too */
} storage_traffic;

/* Collective. Chooses the file, and shares the log and the model's slots among the ranks of this
 * machine. */
void storage_attach(const char *path);

/* Logs this process's requests, at the cost of a system call each, and delays them as the model
 * says until the time `slow_until` (of now_seconds; 0: not at all). */
void storage_watch(double slow_until);
void storage_unwatch(void);

/* Where the last logged request began. */
uint64_t storage_last_offset(void);

/* Collective. Empties the job's log, and gives rank 0 its sums. */
storage_traffic storage_take_traffic(void);

/* Reads one of so many equal parts of the file from end to end, and drops the bytes. */
void storage_read_part(const char *path, uint64_t part, uint64_t part_count);

/* False if the file stays in memory, as on tmpfs. */
bool storage_empty_cache(const char *path);

#endif
