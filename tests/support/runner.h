/* Runs CMocka tests in one process or on every rank of an MPI job. */
#ifndef TESTS_SUPPORT_RUNNER_H
#define TESTS_SUPPORT_RUNNER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Each gives main's exit status. `setup` is a CMocka group set-up, or NULL. A first argument on the
 * command line is a pattern, such as "*strings*", for the tests to run.
 *
 * RUN_TESTS never starts MPI. RUN_TESTS_ON_RANKS does, if the build has it; on several ranks, the
 * first failed assertion prints its message and ends the whole job. With H5READER_TEST_ALONE in the
 * environment it does not, so that the same tests try readers without a communicator. */
#define RUN_TESTS(argc, argv, tests, setup) \
    test_main(argc, argv, tests, COUNT_OF(tests), setup, false)
#define RUN_TESTS_ON_RANKS(argc, argv, tests, setup) \
    test_main(argc, argv, tests, COUNT_OF(tests), setup, true)

int test_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
              CMFixtureFunction setup, bool use_mpi);

/* Without a running MPI, these act as on one rank. */
bool test_mpi_running(void);
int test_rank(void);
int test_rank_count(void);

static inline bool is_last_rank(void) {
    return test_rank() == test_rank_count() - 1;
}

void test_barrier(void);
void test_broadcast(void *bytes, size_t size);
uint64_t test_sum(uint64_t value);
uint64_t test_max(uint64_t value);

/* A path in a folder that all ranks share, and that is removed after a run without failures.
 * The string lasts until then, too. */
const char *scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collective. Rank 0 calls `write` on scratch_path(name) while the others wait; gives that path. */
const char *scratch_file(const char *name, void (*write)(const char *path));

/* For a test with a main of its own; test_main calls both. Collective while MPI runs. */
void scratch_create(void);
void scratch_remove(void);

#endif
