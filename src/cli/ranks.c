#include "ranks.h"

#include <stdlib.h>
#include <string.h>

static bool started;
static int rank;
static int ranks = 1;

/* Open MPI's mpirun, PMIx launchers, MPICH's or Slurm's PMI, and Cray's PALS. */
const char *launcher_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "PALS_RANKID"};
    const char *value = NULL;
    for (size_t i = 0; !value && i < sizeof names / sizeof *names; i++) {
        value = getenv(names[i]);
    }
    return value;
}

bool uses_mpi(void) {
    return started;
}

int this_rank(void) {
    return rank;
}

int rank_count(void) {
    return ranks;
}

h5reader *create_reader(const char *options) {
    return started ? h5reader_create_mpi(MPI_COMM_WORLD, options) : h5reader_create(options);
}

#if H5READER_USE_MPI

bool start_ranks(bool alone) {
    started = !alone && launcher_rank();
    if (started) {
        int provided = 0;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    return true;
}

void stop_ranks(void) {
    if (started) {
        MPI_Finalize();
    }
}

double greatest_of_ranks(double value) {
    double greatest = value;
    if (started) {
        MPI_Allreduce(&value, &greatest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    return greatest;
}

uint64_t sum_of_ranks(uint64_t value) {
    uint64_t sum = value;
    if (started) {
        MPI_Allreduce(&value, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    }
    return sum;
}

/* A short piece ends a rank's bytes. Sends are synchronous, so rank 0 holds one piece at most. */
void write_in_rank_order(const char *bytes, size_t size, FILE *stream) {
    static char piece[1 << 20];
    int count = 0;
    if (rank > 0) {
        do {
            count = (int)(size < sizeof piece ? size : sizeof piece);
            MPI_Ssend(bytes, count, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
            bytes += count;
            size -= (size_t)count;
        } while (count == sizeof piece);
        return;
    }
    fwrite(bytes, 1, size, stream);
    for (int sender = 1; sender < ranks; sender += count < (int)sizeof piece) {
        MPI_Status received;
        MPI_Recv(piece, sizeof piece, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &received);
        MPI_Get_count(&received, MPI_BYTE, &count);
        fwrite(piece, 1, (size_t)count, stream);
    }
}

#else

bool start_ranks(bool alone) {
    const char *launched_as = alone ? NULL : launcher_rank();
    if (launched_as && strcmp(launched_as, "1") == 0) {
        fputs("h5reader: this build has no MPI, so rank 0 works alone\n", stderr);
    }
    return !launched_as || strcmp(launched_as, "0") == 0;
}

void stop_ranks(void) {
}

double greatest_of_ranks(double value) {
    return value;
}

uint64_t sum_of_ranks(uint64_t value) {
    return value;
}

void write_in_rank_order(const char *bytes, size_t size, FILE *stream) {
    fwrite(bytes, 1, size, stream);
}

#endif
