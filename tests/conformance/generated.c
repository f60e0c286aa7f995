/* Random selections of random files, on every backend. The file's name holds its seed. */
#include "generator.h"
#include "trial.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef __SANITIZE_ADDRESS__
enum { USUAL_SEEDS = 8 }; /* the fewest that include a starved one */
#else
enum { USUAL_SEEDS = 24 };
#endif
enum { BATCHES = 6, SEEDS_A_RANK_COUNT = 1000000 };

static void check_seed(uint64_t seed) {
    const char *path = scratch_path("seed-%" PRIu64 ".h5", seed);
    test_context("%s", path);
    seed += test_mpi_running() ? (uint64_t)test_rank_count() * SEEDS_A_RANK_COUNT : 0;
    if (test_rank() == 0) {
        generate_file(path, seed);
    }
    test_barrier();

    oracle truths[GENERATED_COUNT];
    hid_t source = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < GENERATED_COUNT; i++) {
        assert_that(oracle_load(source, generated_names[i], &truths[i]), "HDF5 cannot read %s",
                    generated_names[i]);
    }
    close_file(source);

    trial run = trial_start(seed);
    run.starved = seed % 8 == 7;
    for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
        h5reader_file *file = trial_open(&run, path, test_backends[backend]);
        bool whole = backend == seed % TEST_BACKEND_COUNT;
        trial_read(&run, file, truths, GENERATED_COUNT, whole, BATCHES);
        h5reader_close_file(file);
    }
    for (size_t i = 0; i < GENERATED_COUNT; i++) {
        oracle_free(&truths[i]);
    }
    test_barrier();
    if (test_rank() == 0) {
        assert_int_equal(remove(path), 0);
    }
}

static void random_reads_agree_with_h5dread(void **state) {
    (void)state;
    uint64_t first = test_first_seed();
    for (uint64_t i = 0; i < test_seed_count(USUAL_SEEDS); i++) {
        check_seed(first + i);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_reads_agree_with_h5dread)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
