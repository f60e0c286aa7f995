/* Random selections of random virtual datasets, on every backend, against a whole H5Dread. */
#include "mapping_generator.h"
#include "sample.h"
#include "trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_SEEDS = 12, BATCHES = 4, MOST_POINTS = 100 };

static void load_truths(const char *path, oracle *truths) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < VIRTUAL_COUNT; i++) {
        assert_that(oracle_load(file, virtual_names[i], &truths[i]), "H5Dread of %s fails",
                    virtual_names[i]);
    }
    close_file(file);
}

/* A union of the whole dataset and some points, many of which are neighbours or repeats. */
static void check_points(trial *run, h5reader_file *file, const oracle *truth) {
    uint64_t count = random_below(&run->own, MOST_POINTS);
    uint64_t elements[MOST_POINTS];
    uint64_t coordinates[MOST_POINTS * 3];
    uint64_t element = 0;
    for (uint64_t i = 0; i < count; i++) {
        element += random_one_in(&run->own, 4) ? random_below(&run->own, truth->size) : 1;
        uint64_t rest = elements[i] = element % truth->size;
        for (size_t k = truth->axis_count; k-- > 0; rest /= truth->shape[k]) {
            coordinates[i * truth->axis_count + k] = rest % truth->shape[k];
        }
    }
    h5reader_selection *parts[] = {h5reader_select_points(coordinates, count, truth->axis_count),
                                   h5reader_select_all()};
    bool with_whole = random_one_in(&run->own, 3);
    h5reader_selection *both = h5reader_select_union(parts, 1 + with_whole);
    uint64_t size = count + (with_whole ? truth->size : 0);
    double *out = test_allocate(size, sizeof *out);
    h5reader_dataset *dataset = test_dataset(file, truth->name);
    assert_ok(h5reader_read_selection(dataset, both, H5READER_FLOAT64, out, size * sizeof *out));
    for (uint64_t i = 0; i < size; i++) {
        assert_that(
            oracle_matches(truth, i < count ? elements[i] : i - count, H5READER_FLOAT64, &out[i]),
            "%s: value %zu is wrong", truth->name, (size_t)i);
    }
    h5reader_close_dataset(dataset);
    free(out);
    h5reader_selection_free(both);
    h5reader_selection_free(parts[0]);
    h5reader_selection_free(parts[1]);
}

static void random_mappings_agree_with_h5dread(void **state) {
    (void)state;
    uint64_t first = test_first_seed() + 1000 * (uint64_t)(test_rank_count() - 1);
    uint64_t count = test_seed_count(test_rank_count() > 1 ? USUAL_SEEDS / 2 : USUAL_SEEDS);
    for (uint64_t seed = first; seed < first + count; seed++) {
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
            /* Numbered series differ in length, and H5Dread fills in for the shorter ones. */
            char options[64];
            (void)snprintf(options, sizeof options, "%s,missing_sources=fill", test_backends[i]);
            h5reader_file *file = trial_open(&run, path, options);
            trial_read(&run, file, truths, VIRTUAL_COUNT, i == seed % TEST_BACKEND_COUNT, BATCHES);
            check_points(&run, file, &truths[(seed + i) % VIRTUAL_COUNT]);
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
