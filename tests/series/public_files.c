/* Series that other programs wrote. The expected values are those that h5dump prints. */
#include "fixtures.h"

#include <stdio.h>
#include <stdlib.h>

static h5reader_series *open_public(const char *name) {
    const char *folder = getenv("H5READER_TEST_DATA");
    assert_that(folder != NULL, "H5READER_TEST_DATA is not set");
    char path[4096];
    snprintf(path, sizeof path, "%s/series/%s", folder, name);
    return test_series(path, NULL);
}

static void an_openpmd_file_from_openpmd_api(void **state) {
    (void)state;
    h5reader_series *series = open_public("openpmd_femm.h5");
    assert_steps(series, "openPMD", (int64_t[]){1}, 1);
    assert_text_at(series, 1, "/", "software", "openPMD-api");
    assert_text_at(series, 1, "meshes/B", "axisLabels", "r z");
    assert_int_equal(info_at(series, 1, "meshes/B/z", NULL).size, 47 * 47);

    /* A constant component, whose position is stored as long double. */
    uint64_t numbers[3] = {9, 9, 9};
    assert_true(number_at(series, 1, "meshes/E/t", "value") == 0);
    assert_ok(h5reader_read_step_value(series, 1, "meshes/E/t", "position", H5READER_UINT64,
                                       numbers, sizeof numbers));
    assert_memory_equal(numbers, ((uint64_t[3]){0}), sizeof numbers);
    assert_ok(h5reader_read_step_value(series, 1, "meshes/E/t", "shape", H5READER_UINT64, numbers,
                                       sizeof numbers));
    assert_memory_equal(numbers, ((uint64_t[]){1, 47, 47}), sizeof numbers);
    h5reader_close_series(series);
}

static void an_h5md_file_of_copper_atoms(void **state) {
    (void)state;
    h5reader_series *series = open_public("h5md_cu.h5");
    assert_steps(series, "H5MD", (int64_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 10);
    assert_int_equal(step_near(series, 0.68), 7);
    assert_text_at(series, 7, "particles/atoms/box", "boundary", "periodic periodic periodic");
    h5reader_step_value_info position = info_at(series, 7, "particles/atoms/position", NULL);
    assert_true(position.row == 7 && position.shape[0] == 108 && position.shape[1] == 3);
    assert_false(varies(series, "particles/atoms/species", NULL));

    /* Its writer gave all ten energies the step 0. */
    assert_fails(status_at(series, 0, "observables/atoms/energy", NULL), H5READER_ERROR_FORMAT,
                 "10 times");
    assert_fails(status_at(series, 1, "observables/atoms/energy", NULL), H5READER_ERROR_NOT_FOUND,
                 "step 1");
    assert_true(dataset_element(series, 0, "observables/atoms/energy/value", 9) ==
                2.8690566878625905);
    h5reader_close_series(series);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_openpmd_file_from_openpmd_api),
                                       cmocka_unit_test(an_h5md_file_of_copper_atoms)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
