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

static void start(bool funneled) {
    MPI_Init_thread(NULL, NULL, funneled ? MPI_THREAD_FUNNELED : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    started = true;
}

void team_stop(void) {
    if (started) {
        MPI_Finalize();
    }
}

void team_broadcast(void *bytes, size_t size) {
    if (started) {
        MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
}

static void reduce(void *values, size_t count, bool summing) {
    if (started) {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, summing ? MPI_SUM : MPI_MAX,
                      MPI_COMM_WORLD);
    }
}
#else
static void start(bool funneled) {
    (void)funneled;
    die("this workload needs a build with MPI");
}

void team_broadcast(void *bytes, size_t size) {
    (void)bytes;
    (void)size;
}

void team_stop(void) {
}

static void reduce(void *values, size_t count, bool summing) {
    (void)values;
    (void)count;
    (void)summing;
}
#endif

void team_start(void) {
    start(false);
}

void team_start_funneled(void) {
    start(true);
}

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
