/* H5MD, where each element has its own list of steps. */
#include "fixtures.h"

static void the_steps_are_those_of_all_elements(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("steps.h5", write_h5md), NULL);
    assert_steps(series, "H5MD", (int64_t[]){0, 10, 20, 25, 30, 40}, 6);
    assert_memory_equal(h5reader_describe_series(series)->times, ((double[]){0, 1, 2, 2.5, 3, 4}),
                        6 * sizeof(double));
    assert_int_equal(step_near(series, 2.4), 25);

    assert_true(number_at(series, 10, "observables/energy", NULL) == -1);
    assert_true(number_at(series, 40, "/observables/energy", NULL) == -3);
    assert_fails(status_at(series, 30, "observables/energy", NULL), H5READER_ERROR_NOT_FOUND,
                 "others have it");
    assert_true(varies(series, "observables/energy", NULL));
    assert_false(varies(series, "observables/volume", NULL));
    assert_int_equal(info_at(series, 25, "observables/volume", NULL).row, 4);
    assert_int_equal(info_at(series, 40, "observables/volume", NULL).row, 0);
    assert_text_at(series, 25, "particles/position/value", "unit", "nm");
    h5reader_close_series(series);
}

static void a_large_element_gives_its_row(void **state) {
    (void)state;
    const char *path = scratch_file("rows.h5", write_h5md);
    h5reader_series *series = test_series(path, NULL);
    h5reader_step_value_info info = info_at(series, 30, "particles/position", NULL);
    assert_true(!info.held && info.row == 3 && info.axis_count == 1 && info.size == MESH_CELLS);
    assert_true(dataset_element(series, 30, "particles/position", 3 * MESH_CELLS) ==
                3 * MESH_CELLS);
    h5reader_close_series(series);

    series = test_series(path, OPTIONS(.max_dataset_bytes = MESH_CELLS * sizeof(double)));
    double row[MESH_CELLS];
    assert_ok(h5reader_read_step_value(series, 20, "particles/position", NULL, H5READER_FLOAT64,
                                       row, sizeof row));
    assert_true(row[0] == 2 * MESH_CELLS && row[MESH_CELLS - 1] == 3 * MESH_CELLS - 1);
    h5reader_close_series(series);
}

static void write_irregular(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "h5md");
    write_vector(file, "repeats/value", H5T_NATIVE_INT, 4, (int[]){7, 7, 8, 9});
    write_vector(file, "repeats/step", H5T_NATIVE_INT, 4, (int[]){1, 1, 2, 2});
    write_vector(file, "short_value/value", H5T_NATIVE_INT, 1, (int[]){5});
    write_vector(file, "short_value/step", H5T_NATIVE_INT, 2, (int[]){1, 99});
    write_strings(file, "short_step/value", 2, (const char *[]){"solid", "liquid"});
    write_vector(file, "short_step/step", H5T_NATIVE_INT, 1, (int[]){-4});
    write_vector(file, "no_offset/value", H5T_NATIVE_INT, 2, (int[]){10, 11});
    write_dataset(file, "no_offset/step", H5T_NATIVE_INT, 0, NULL, H5P_DEFAULT, &(int){2});
    close_file(file);
}

static void a_row_is_never_guessed(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("irregular.h5", write_irregular), NULL);
    assert_steps(series, "H5MD", (int64_t[]){-4, 0, 1, 2}, 4);
    assert_true(number_at(series, 1, "repeats", NULL) == 7);
    assert_fails(status_at(series, 2, "repeats", NULL), H5READER_ERROR_FORMAT, "ambiguous");
    assert_refused(h5reader_open_step_dataset(series, 2, "repeats"), H5READER_ERROR_FORMAT,
                   "ambiguous");
    assert_true(number_at(series, 1, "short_value", NULL) == 5);
    assert_text_at(series, -4, "short_step", NULL, "solid");
    assert_true(number_at(series, 2, "no_offset", NULL) == 11);
    h5reader_close_series(series);
}

static void write_no_elements(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "h5md");
    close_file(file);
}

static void write_endless(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "h5md");
    hid_t layout = chunked_layout(1, (hsize_t[]){1024}, 0);
    write_dataset(file, "e/value", H5T_NATIVE_INT, 1, (hsize_t[]){(hsize_t)1 << 40}, layout, NULL);
    H5Pclose(layout);
    write_dataset(file, "e/step", H5T_NATIVE_INT, 0, NULL, H5P_DEFAULT, &(int){1});
    close_file(file);
}

static void write_overflowing(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "h5md");
    write_vector(file, "e/value", H5T_NATIVE_INT, 3, (int[]){1, 2, 3});
    write_dataset(file, "e/step", H5T_NATIVE_INT64, 0, NULL, H5P_DEFAULT, &(int64_t){INT64_MAX});
    close_file(file);
}

static void senseless_steps_are_refused(void **state) {
    (void)state;
    assert_refused(try_series(scratch_file("none.h5", write_no_elements), NULL),
                   H5READER_ERROR_NOT_FOUND, "no H5MD element");
    assert_refused(try_series(scratch_file("endless.h5", write_endless), NULL),
                   H5READER_ERROR_LIMIT, "max_held_bytes");
    assert_refused(try_series(scratch_file("overflow.h5", write_overflowing), NULL),
                   H5READER_ERROR_LIMIT, "overflow 64 bits");
}

static void write_timed(hid_t file, const char *element, int step, double time, const char *unit) {
    write_group(file, element);
    hid_t group = H5Gopen2(file, element, H5P_DEFAULT);
    write_vector(group, "value", H5T_NATIVE_INT, 1, &step);
    write_vector(group, "step", H5T_NATIVE_INT, 1, &step);
    write_vector(group, "time", H5T_NATIVE_DOUBLE, 1, &time);
    write_string_attribute(group, "time", "unit", unit);
    H5Gclose(group);
}

static void write_one_root(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "/", "seed", 42);
    write_group(file, "runs/a/h5md");
    write_timed(file, "runs/a/energy", 2, 1, "ps");
    write_timed(file, "runs/a/pressure", 1, 500, "fs");
    write_timed(file, "apart", 3, 150, "10 fs");
    assert_hdf5(H5Lcreate_soft("/apart", file, "runs/a/volume", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static void write_two_roots(const char *path) {
    write_one_root(path);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    write_group(file, "runs/b/h5md");
    write_timed(file, "runs/b/energy", 0, 0, "ps");
    write_timed(file, "runs/b/pressure", 1, 1, "tau");
    close_file(file);
}

static void the_root_may_be_any_group(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("below.h5", write_one_root), NULL);
    assert_steps(series, "H5MD", (int64_t[]){1, 2, 3}, 3);
    assert_true(number_at(series, 2, "energy", NULL) == 2 &&
                number_at(series, 2, "/runs/a/energy", NULL) == 2);
    assert_true(dataset_element(series, 3, "volume", 0) == 3);
    assert_true(number_at(series, 1, "/", "seed") == 42);
    h5reader_close_series(series);
    assert_refused(try_series(scratch_file("two.h5", write_two_roots), NULL), H5READER_ERROR_FORMAT,
                   "'/runs/a' and '/runs/b'");
}

static void times_are_brought_to_one_unit_or_refused(void **state) {
    (void)state;
    const char *path = scratch_file("units.h5", write_two_roots);
    h5reader_series *series = test_series(path, OPTIONS(.group_pattern = "runs/a"));
    for (size_t i = 0; i < 3; i++) {
        assert_float_equal(h5reader_describe_series(series)->times[i], (float)(i + 1) / 2, 1e-6);
    }
    h5reader_close_series(series);
    assert_refused(try_series(path, OPTIONS(.group_pattern = "runs/b")), H5READER_ERROR_FORMAT,
                   "'tau'");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_steps_are_those_of_all_elements),
        cmocka_unit_test(a_large_element_gives_its_row),
        cmocka_unit_test(a_row_is_never_guessed),
        cmocka_unit_test(senseless_steps_are_refused),
        cmocka_unit_test(the_root_may_be_any_group),
        cmocka_unit_test(times_are_brought_to_one_unit_or_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
