/* h5reader_dims_create_weighted, against published values and against brute force. */
#include "support.h"

#include <float.h>
#include <h5reader/grid.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 5 };

static void assert_dims(const int *dims, const int *expected, int ndims) {
    for (int axis = 0; axis < ndims; axis++) {
        assert_that(dims[axis] == expected[axis], "dims[%d] is %d, not %d", axis, dims[axis],
                    expected[axis]);
    }
}

/* The first six are from the tests of Niethammer and Rabenseifner. */
static void gives_the_known_values(void **state) {
    (void)state;
    static const struct {
        int processes, ndims;
        double extents[3];
        int dims[3];
    } cases[] = {{12, 2, {6, 18}, {2, 6}},
                 {3, 2, {4, 12}, {1, 3}},
                 {288, 3, {40, 240, 30}, {4, 24, 3}},
                 {2095133040, 2, {0}, {46189, 45360}},
                 {2095133040, 3, {0}, {1292, 1287, 1260}},
                 {INT_MAX, 2, {0}, {INT_MAX, 1}},
                 {72, 2, {0}, {9, 8}},
                 {576, 3, {0}, {9, 8, 8}},
                 {1008, 3, {0}, {12, 12, 7}},
                 {360, 3, {0}, {9, 8, 5}},
                 {1, 3, {0}, {1, 1, 1}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_context("%d processes", cases[i].processes);
        double weights[3];
        bool equal = cases[i].extents[0] == 0;
        for (int axis = 0; !equal && axis < cases[i].ndims; axis++) {
            weights[axis] = 1 / cases[i].extents[axis];
        }
        int dims[3] = {0};
        assert_ok(h5reader_dims_create_weighted(cases[i].processes, cases[i].ndims,
                                                equal ? NULL : weights, dims));
        assert_dims(dims, cases[i].dims, cases[i].ndims);
    }
}

/* Whole costs make its comparisons exact. */
typedef struct {
    int ndims;
    int64_t costs[MOST_AXES];
    int presets[MOST_AXES], trial[MOST_AXES], best[MOST_AXES];
    int64_t best_score[3];
} brute_force;

static void score_trial(brute_force *search) {
    int64_t cost = 0;
    int smallest = INT_MAX;
    int largest = 0;
    for (int axis = 0; axis < search->ndims; axis++) {
        int factor = search->trial[axis];
        cost += search->costs[axis] * factor;
        if (!search->presets[axis]) {
            smallest = factor < smallest ? factor : smallest;
            largest = factor > largest ? factor : largest;
        }
    }
    int64_t score[3] = {cost, largest - smallest, largest};
    int at = 0;
    while (at < 2 && score[at] == search->best_score[at]) {
        at++;
    }
    if (score[at] < search->best_score[at]) {
        memcpy(search->best_score, score, sizeof score);
        memcpy(search->best, search->trial, sizeof search->best);
    }
}

/* Tries larger factors on lower axes first, so that they win a full tie. */
static void try_all(brute_force *search, int axis, int left) {
    if (axis == search->ndims || axis == MOST_AXES) {
        if (left == 1) {
            score_trial(search);
        }
        return;
    }
    for (int factor = left; factor >= 1; factor--) {
        if (left % factor == 0 && (!search->presets[axis] || search->presets[axis] == factor)) {
            search->trial[axis] = factor;
            try_all(search, axis + 1, left / factor);
        }
    }
}

static void compare_with_brute_force(uint64_t seed) {
    static const int extents[] = {1, 2, 3, 4, 6, 10, 12, 30, 60, 240, 720};
    static const int smooth[] = {1, 1, 2, 6, 12, 24};
    test_random random = {seed};
    int processes = (int)random_between(&random, 1, 90) * RANDOM_ITEM(&random, smooth);
    brute_force search = {.ndims = (int)random_between(&random, 1, MOST_AXES),
                          .best_score = {INT64_MAX}};
    bool equal = random_one_in(&random, 3);
    double weights[MOST_AXES];
    int dims[MOST_AXES] = {0};
    int left = processes;
    int free_axis = (int)random_below(&random, (uint64_t)search.ndims);
    for (int axis = 0; axis < search.ndims; axis++) {
        int extent = equal ? 1 : RANDOM_ITEM(&random, extents);
        weights[axis] = 1.0 / extent;
        search.costs[axis] = 720 / extent;
        int preset = (int)random_between(&random, 1, 12);
        if (axis != free_axis && left % preset == 0 && random_one_in(&random, 3)) {
            dims[axis] = search.presets[axis] = preset;
            left /= preset;
        }
    }
    test_context("seed %llu, %d processes", (unsigned long long)seed, processes);
    try_all(&search, 0, processes);
    assert_ok(h5reader_dims_create_weighted(processes, search.ndims, equal ? NULL : weights, dims));
    assert_dims(dims, search.best, search.ndims);
}

static void equals_brute_force(void **state) {
    (void)state;
    for (uint64_t i = 0; i < test_seed_count(2000); i++) {
        compare_with_brute_force(test_first_seed() + i);
    }
}

/* Trying each factoring of these would not end. */
static void answers_for_any_count_of_axes(void **state) {
    (void)state;
    enum { AXES = 100000 };
    int *dims = test_allocate(AXES, sizeof *dims);
    double *weights = test_allocate(AXES, sizeof *weights);
    assert_ok(h5reader_dims_create_weighted(2095133040, AXES, NULL, dims));
    assert_dims(dims, (int[]){19, 17, 13, 11, 7, 5, 3, 3, 3, 3, 2, 2, 2, 2, 1}, 15);

    for (int axis = 0; axis < AXES; axis++) {
        weights[axis] = axis < AXES - 30 ? 1 : 1e-200;
        dims[axis] = 0;
    }
    assert_ok(h5reader_dims_create_weighted(1 << 30, AXES, weights, dims));
    for (int axis = 0; axis < AXES; axis++) {
        assert_int_equal(dims[axis], axis < AXES - 30 ? 1 : 2);
    }
    free(weights);
    free(dims);
}

static void assert_factors(int processes, const double *weights, const int *expected) {
    int dims[3] = {0};
    assert_ok(h5reader_dims_create_weighted(processes, 3, weights, dims));
    assert_dims(dims, expected, 3);
}

static void handles_extreme_and_rounded_weights(void **state) {
    (void)state;
    assert_factors(576, (double[]){DBL_MAX, DBL_MAX, DBL_MAX}, (int[]){9, 8, 8});
    assert_factors(576, (double[]){DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_TRUE_MIN}, (int[]){9, 8, 8});
    assert_factors(576, (double[]){DBL_MAX, DBL_TRUE_MIN, 1}, (int[]){1, 576, 1});
    assert_factors(6, (double[]){2e-20, 1e-20, 1}, (int[]){2, 3, 1});
    assert_factors(12, (double[]){0.1 + 0.2, 0.3, 0.3}, (int[]){3, 2, 2});
}

static void refuses_bad_input_and_keeps_dims(void **state) {
    (void)state;
    const h5reader_status bad = H5READER_ERROR_ARGUMENT;
    int dims[2] = {0, 3};
    assert_fails(h5reader_dims_create_weighted(0, 2, NULL, dims), bad, "1 process, not 0");
    assert_fails(h5reader_dims_create_weighted(INT_MIN, 2, NULL, dims), bad, "1 process");
    assert_fails(h5reader_dims_create_weighted(6, 0, NULL, dims), bad, "1 axis, not 0");
    assert_fails(h5reader_dims_create_weighted(6, 2, NULL, NULL), bad, "dims is NULL");
    assert_fails(h5reader_dims_create_weighted(8, 2, NULL, dims), bad, "do not divide 8");
    const double weights[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        assert_fails(h5reader_dims_create_weighted(6, 2, (double[]){1, weights[i]}, dims), bad,
                     "weights[1]");
    }
    assert_dims(dims, (int[]){0, 3}, 2);
    assert_fails(h5reader_dims_create_weighted(6, 2, NULL, (int[]){-2, 0}), bad, "dims[0] is -2");
    assert_fails(h5reader_dims_create_weighted(12, 2, NULL, (int[]){2, 3}), bad, "product is 6");
    assert_fails(h5reader_dims_create_weighted(1 << 30, 3, NULL, (int[]){1 << 20, 1 << 20, 0}), bad,
                 "do not divide");
    assert_ok(h5reader_dims_create_weighted(6, 2, NULL, (int[]){2, 3}));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gives_the_known_values),
                                       cmocka_unit_test(equals_brute_force),
                                       cmocka_unit_test(answers_for_any_count_of_axes),
                                       cmocka_unit_test(handles_extreme_and_rounded_weights),
                                       cmocka_unit_test(refuses_bad_input_and_keeps_dims)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
