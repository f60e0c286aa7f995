/* Random selections of random virtual datasets, on every backend, against a whole H5Dread. */
#include "mapping_generator.h"
#include "trial.h"

#include <inttypes.h>

enum { USUAL_SEEDS = 16, BATCHES = 5 };

static void load_truths(const char *path, oracle *truths) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < VIRTUAL_COUNT; i++) {
        assert_that(oracle_load(file, virtual_names[i], &truths[i]), "H5Dread of %s fails",
                    virtual_names[i]);
    }
    close_file(file);
}

static void random_mappings_agree_with_h5dread(void **state) {
    (void)state;
    uint64_t first = test_first_seed() + 1000 * (uint64_t)(test_rank_count() - 1);
    for (uint64_t seed = first; seed < first + test_seed_count(USUAL_SEEDS); seed++) {
        const char *path = scratch_path("virtual-%" PRIu64 ".h5", seed);
        test_context("%s", path);
        if (test_rank() == 0) {
            generate_mappings(path, scratch_path("sources-%" PRIu64 ".h5", seed), seed);
        }
        test_barrier();
        oracle truths[VIRTUAL_COUNT];
        load_truths(path, truths);
        trial run = trial_start(seed);
        run.starved = seed % 4 == 3;
        for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
            h5reader_file *file = trial_open(&run, path, test_backends[i]);
            trial_read(&run, file, truths, VIRTUAL_COUNT, i == seed % TEST_BACKEND_COUNT, BATCHES);
            h5reader_close_file(file);
        }
        for (size_t i = 0; i < VIRTUAL_COUNT; i++) {
            oracle_free(&truths[i]);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_mappings_agree_with_h5dread)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
