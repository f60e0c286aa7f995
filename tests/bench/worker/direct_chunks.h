/* The baseline "direct": pread of each chunk, decoded by the codec's own library on all cores.
 * Finding the chunks is not timed. They must divide only the first axis. */
#ifndef BENCH_DIRECT_CHUNKS_H
#define BENCH_DIRECT_CHUNKS_H

#include "picks.h"

typedef struct direct_chunks direct_chunks;

direct_chunks *find_direct_chunks(const char *path, hid_t dataset, const char *codec);
void free_direct_chunks(direct_chunks *found);

/* Reads ascending indices or, if `wanted` has none, everything. Returns the threads used. */
size_t read_direct_chunks(const direct_chunks *found, const picks *wanted, uint32_t *out);

#endif
