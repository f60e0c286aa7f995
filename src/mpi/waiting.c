#include "mpi/waiting.h"

#include <math.h>
#include <sched.h>
#include <time.h>

enum { POLLS_BEFORE_YIELDING = 16, LARGEST_MESSAGE_IN_ONE_PIECE = 32768 };
#define SECONDS_BEFORE_SLEEPING 1e-3
#define LONGEST_SLEEP 1e-3
#define LONGEST_SLEEP_WITH_DATA 1e-4

void back_off(idleness *idle, bool moves_data) {
    if (idle->polls < POLLS_BEFORE_YIELDING) {
        if (++idle->polls == POLLS_BEFORE_YIELDING) {
            idle->start = MPI_Wtime();
        }
        return;
    }
    double waited = MPI_Wtime() - idle->start;
    if (waited < SECONDS_BEFORE_SLEEPING) {
        sched_yield();
    } else {
        double seconds = fmin(waited / 32, moves_data ? LONGEST_SLEEP_WITH_DATA : LONGEST_SLEEP);
        nanosleep(&(struct timespec){0, (long)(seconds * 1e9)}, NULL);
    }
}

h5reader_status mpi_wait(int code, MPI_Request *request, const char *call, size_t bytes) {
    bool moves_data = bytes > LARGEST_MESSAGE_IN_ONE_PIECE;
    for (idleness idle = {0}; code == MPI_SUCCESS; back_off(&idle, moves_data)) {
        int done = 0;
        code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done) {
            break;
        }
    }
    return mpi_status(code, call);
}
