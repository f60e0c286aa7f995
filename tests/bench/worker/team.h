/* The processes of the job: MPI's ranks once team_start is called, else this process alone. */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include <stddef.h>
#include <stdint.h>

void team_start(void);
void team_start_funneled(void); /* with MPI_THREAD_FUNNELED */
void team_stop(void);

int team_rank(void);
int team_size(void);

void team_wait(void);

/* Every rank receives the result in place. */
void team_sum(uint64_t *values, size_t count);
void team_most(uint64_t *values, size_t count);

/* From rank 0. */
void team_broadcast(void *bytes, size_t size);

#endif
