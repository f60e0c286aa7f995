#include "runner.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#if H5READER_HAVE_MPI
#include <mpi.h>

bool test_mpi_running(void) {
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished;
}

int test_rank(void) {
    int rank = 0;
    if (test_mpi_running()) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    return rank;
}

int test_rank_count(void) {
    int count = 1;
    if (test_mpi_running()) {
        MPI_Comm_size(MPI_COMM_WORLD, &count);
    }
    return count;
}

void test_broadcast(void *bytes, size_t size) {
    if (test_mpi_running()) {
        MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
}

static uint64_t reduce(uint64_t value, MPI_Op operation) {
    if (test_mpi_running()) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, operation, MPI_COMM_WORLD);
    }
    return value;
}

uint64_t test_sum(uint64_t value) {
    return reduce(value, MPI_SUM);
}

uint64_t test_max(uint64_t value) {
    return reduce(value, MPI_MAX);
}

static void start_mpi(void) {
    int provided = 0;
    int level = getenv("H5READER_TEST_MPI_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(NULL, NULL, level, &provided);
}

static void abort_job(void) {
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void stop_mpi(void) {
    if (test_mpi_running()) {
        MPI_Finalize();
    }
}
#else
bool test_mpi_running(void) {
    return false;
}

int test_rank(void) {
    return 0;
}

int test_rank_count(void) {
    return 1;
}

void test_broadcast(void *bytes, size_t size) {
    (void)bytes;
    (void)size;
}

uint64_t test_sum(uint64_t value) {
    return value;
}

uint64_t test_max(uint64_t value) {
    return value;
}

static void start_mpi(void) {
}

static void abort_job(void) {
}

static void stop_mpi(void) {
}
#endif

void test_barrier(void) {
    test_sum(0);
}

/* A rank that went on to the next test would leave the others waiting inside this one. The
 * launcher ends the job when one rank aborts. */
static void prepare_for_several_ranks(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (test_rank() != 0 && !freopen("/dev/null", "w", stdout)) {
        abort_job();
    }
}

/* CMocka passes a run whose filter has left it no test. */
static bool matches_any(const char *pattern, const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(pattern, tests[i].name, 0) == 0) {
            return true;
        }
    }
    return false;
}

int test_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
              CMFixtureFunction setup, bool use_mpi) {
    unsetenv("H5READER_OPTIONS");
    if (use_mpi && !getenv("H5READER_TEST_ALONE")) {
        start_mpi();
    }
    if (test_rank_count() > 1) {
        prepare_for_several_ranks();
    }
    if (argc > 1) {
        if (!matches_any(argv[1], tests, count)) {
            fprintf(stderr, "%s: no test matches '%s'\n", argv[0], argv[1]);
            stop_mpi();
            return EXIT_FAILURE;
        }
        cmocka_set_test_filter(argv[1]);
    }
    scratch_create();
    int failures = _cmocka_run_group_tests(argv[0], tests, count, setup, NULL);
    if (failures == 0) {
        scratch_remove();
    } else if (test_rank_count() > 1) {
        abort_job();
    }
    stop_mpi();
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
