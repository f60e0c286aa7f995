#include "team.h"

#include "common.h"

static int own_rank = 0;
static int rank_count = 1;

int team_rank(void) {
    return own_rank;
}

int team_size(void) {
    return rank_count;
}

#if H5READER_HAVE_MPI
#include <mpi.h>

static bool started = false;

void team_start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    started = true;
}

void team_stop(void) {
    if (started) {
        MPI_Finalize();
    }
}

static void reduce(void *values, size_t count, bool summing) {
    if (started) {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, summing ? MPI_SUM : MPI_MAX,
                      MPI_COMM_WORLD);
    }
}
#else
void team_start(void) {
    die("this workload needs a build with MPI");
}

void team_stop(void) {
}

static void reduce(void *values, size_t count, bool summing) {
    (void)values;
    (void)count;
    (void)summing;
}
#endif

void team_wait(void) {
    uint64_t nothing = 0;
    reduce(&nothing, 1, true);
}

void team_sum(uint64_t *values, size_t count) {
    reduce(values, count, true);
}

void team_most(uint64_t *values, size_t count) {
    reduce(values, count, false);
}
