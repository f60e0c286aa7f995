/* The command's own use of MPI. It starts MPI only under a launcher, and is otherwise one rank. */
#ifndef CLI_RANKS_H
#define CLI_RANKS_H

#include <h5reader/layer.h>
#include <stdio.h>

/* The rank that a launcher gave this process, or NULL without one. */
const char *launcher_rank(void);

/* False if this process has nothing to do: a build without MPI leaves the work to rank 0. */
bool start_ranks(bool alone);
void stop_ranks(void);

bool uses_mpi(void);
int this_rank(void);
int rank_count(void);

/* The rest are collective. */
h5reader *create_reader(const char *options);
double greatest_of_ranks(double value);
uint64_t sum_of_ranks(uint64_t value);

/* Rank 0 writes each rank's bytes to its `stream`, in the ranks' order. */
void write_in_rank_order(const char *bytes, size_t size, FILE *stream);

#endif
