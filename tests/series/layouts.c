/* Series whose steps are groups or files: openPMD, H5Part and patterns. */
#include "fixtures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void check_openpmd_step(h5reader_series *series, int64_t step) {
    assert_true(number_at(series, step, ".", "time") == (double)step / 2);
    assert_true(number_at(series, step, "energy", NULL) == (double)-step);
    assert_text_at(series, step, "meshes/E", "axisLabels", "y x");
    assert_text_at(series, step, "/", "author", "nobody");
    int8_t powers[7];
    assert_ok(h5reader_read_step_value(series, step, "./meshes//E/", "unitDimension", H5READER_INT8,
                                       powers, sizeof powers));
    assert_memory_equal(powers, ((int8_t[7]){1, 1, -3, -1}), sizeof powers);

    h5reader_step_value_info mesh = info_at(series, step, "meshes/E/x", NULL);
    assert_true(!mesh.held && mesh.axis_count == 2 && mesh.shape[1] == MESH_CELLS);
    assert_true(mesh.type == H5READER_FLOAT64 && mesh.row == -1);
    assert_true(number_at(series, step, mesh.group, "dt") == 0.5);
    assert_true(dataset_element(series, step, "meshes/E/x", 7) == (double)step + 7);
}

static void check_openpmd(h5reader_series *series) {
    assert_steps(series, "openPMD", openpmd_steps, OPENPMD_STEP_COUNT);
    for (size_t i = 0; i < OPENPMD_STEP_COUNT; i++) {
        check_openpmd_step(series, openpmd_steps[i]);
        assert_true(h5reader_describe_series(series)->times[i] == 2 * (double)openpmd_steps[i]);
    }
    assert_int_equal(step_near(series, 41), 20);
    assert_true(varies(series, ".", "time") && varies(series, "energy", NULL));
    assert_false(varies(series, ".", "dt") || varies(series, "meshes/E", "axisLabels") ||
                 varies(series, "/", "author"));

    assert_true(number_at(series, 3, ".", "checkpoint") == 1);
    assert_fails(status_at(series, 20, ".", "checkpoint"), H5READER_ERROR_NOT_FOUND,
                 "step 20, attribute 'checkpoint'");
    assert_true(number_at(series, 100, ".", "checkpoint") == 1);
    assert_true(varies(series, ".", "checkpoint"));
    h5reader_close_series(series);
}

static void openpmd_in_one_file(const char *backend) {
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_series *series = h5reader_open_series(reader, scratch_path("openpmd.h5"), NULL);
    assert_made(series);
    h5reader_destroy(reader);
    check_openpmd(series);
}

static void openpmd_in_one_file_a_step(void **state) {
    (void)state;
    scratch_file("run[1]_7.h5", write_h5md); /* too few digits to be one of them */
    h5reader_series *series = test_series(openpmd_files("run[1]"), NULL);
    assert_string_equal(info_at(series, 20, ".", "dt").file, scratch_path("run[1]_000020.h5"));
    check_openpmd(series);
    openpmd_files("padded");
    check_openpmd(test_series(scratch_path("padded_%%T.h5"), NULL));
}

static void every_name_is_listed_once(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_path("openpmd.h5"), NULL);
    char listed[512] = "";
    const char *object = NULL;
    const char *name = NULL;
    size_t count = h5reader_describe_series(series)->name_count;
    for (size_t i = 0; i < count; i++) {
        assert_ok(h5reader_series_name_at(series, i, &object, &name));
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s:%s ", object, name ? name : "");
    }
    assert_string_equal(listed, ".:checkpoint .:dt .:time .:timeUnitSI /:author /:basePath "
                                "/:openPMD energy: meshes/E:axisLabels meshes/E:unitDimension "
                                "meshes/E/x: ");
    assert_fails(h5reader_series_name_at(series, count, &object, &name), H5READER_ERROR_BOUNDS,
                 "11 names");
    h5reader_close_series(series);
}

static void write_h5part(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "/", "charge", -1);
    write_number(file, "Step#10", "TimeValue", 5);
    write_number(file, "Step#002", "TimeValue", 1);
    write_group(file, "Step#9");
    write_attribute(file, "/", "unit", H5T_NATIVE_CHAR, sizeof "MeV", "MeV");
    write_attribute(file, "Step#9", "flags", H5T_NATIVE_CHAR, 3, "\1\2");
    write_number(file, "Step#notes", "pages", 3);
    close_file(file);
}

static void h5part_has_its_constants_on_the_root(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("h5part.h5", write_h5part), NULL);
    assert_steps(series, "H5Part", (int64_t[]){2, 9, 10}, 3);
    assert_true(number_at(series, 9, "/", "charge") == -1);
    assert_true(number_at(series, 2, "/Step#notes", "pages") == 3);
    assert_fails(status_at(series, 9, ".", "charge"), H5READER_ERROR_NOT_FOUND, "at any step");
    assert_true(isnan(h5reader_describe_series(series)->times[1]));
    assert_int_equal(step_near(series, 3.1), 10);
    h5reader_close_series(series);
}

static void h5part_strings_are_char_arrays(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("chars.h5", write_h5part), NULL);
    assert_text_at(series, 9, "/", "unit", "MeV");
    h5reader_step_value_info info = info_at(series, 9, "/", "unit");
    assert_true(info.type == H5READER_STRING && info.size == 1 && info.axis_count == 0);
    char bytes[4];
    assert_ok(h5reader_read_step_value(series, 9, "/", "unit", H5READER_INT8, bytes, sizeof bytes));
    assert_string_equal(bytes, "MeV");
    assert_int_equal(info_at(series, 9, ".", "flags").size, 3);
    h5reader_close_series(series);
}

static void write_step_at_root(const char *path) {
    hid_t file = create_file(path);
    write_string_attribute(file, "/", "openPMD", "2.0.0");
    write_string_attribute(file, "/", "basePath", "/");
    write_vector(file, "particles/weight", H5T_NATIVE_INT, 1, &(int){6});
    close_file(file);
}

static void a_base_path_without_a_number_is_one_step(void **state) {
    (void)state;
    const char *const paths[] = {scratch_file("beam_8.h5", write_step_at_root),
                                 scratch_path("beam_%%T.h5")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int64_t step = i == 0 ? 0 : 8;
        h5reader_series *series = test_series(paths[i], NULL);
        assert_steps(series, "openPMD", &step, 1);
        assert_true(dataset_element(series, step, "particles/weight", 0) == 6);
        assert_text_at(series, step, "/", "openPMD", "2.0.0");
        h5reader_close_series(series);
    }
}

/* The run was restarted, so the times are not in the order of the steps. */
static void write_own_layout(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "run/s1_out/fields", "t", 4);
    write_number(file, "run/s2_out/fields", "t", 8);
    write_number(file, "run/s11_out/fields", "t", 8);
    write_vector(file, "run/s12_out/fields/t", H5T_NATIVE_INT, 1, &(int){2});
    write_group(file, "run/s13_out");
    write_number(file, "run", "seed", 42);
    write_vector(file, "frame5", H5T_NATIVE_INT, 1, &(int){55});
    assert_hdf5(H5Lcreate_hard(file, "run/s1_out/fields", file, "run/s1_out/fields/itself",
                               H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(
        H5Lcreate_soft("/nowhere", file, "run/s2_out/fields/broken", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static void a_pattern_names_groups_or_datasets(void **state) {
    (void)state;
    const char *path = scratch_file("own_0.h5", write_own_layout);
    h5reader_series *series =
        test_series(path, OPTIONS(.group_pattern = "run/s%T_out/fields", .time_name = "t"));
    assert_steps(series, "pattern", (int64_t[]){1, 2, 11, 12}, 4);
    assert_true(number_at(series, 11, "/run", "seed") == 42);
    const double times[] = {-INFINITY, 2.9, 3, 3.1, 7, 8, 9, INFINITY};
    const int64_t nearest[] = {12, 12, 12, 1, 2, 2, 2, 2};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        assert_int_equal(step_near(series, times[i]), nearest[i]);
    }
    h5reader_close_series(series);

    series = test_series(path, OPTIONS(.group_pattern = "/frame%T"));
    assert_true(number_at(series, 5, ".", NULL) == 55 && dataset_element(series, 5, ".", 0) == 55);
    int64_t step = 0;
    assert_fails(h5reader_find_step(series, 0, &step), H5READER_ERROR_NOT_FOUND, "time_name");
    h5reader_close_series(series);

    /* Numbered files of no known layout are a step each. */
    series = test_series(scratch_path("own_%%T.h5"), NULL);
    assert_steps(series, "pattern", (int64_t[]){0}, 1);
    assert_true(number_at(series, 0, "run", "seed") == 42);
    h5reader_close_series(series);
}

static void add_step(const char *path) {
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    write_openpmd_step(file, 1000);
    close_file(file);
}

static void steps_share_their_open_file_until_the_run_adds_to_it(void **state) {
    (void)state;
    h5reader_series *series = test_series(scratch_file("running.h5", write_openpmd), NULL);
    h5reader_dataset *first = h5reader_open_step_dataset(series, 20, "energy");
    h5reader_dataset *second = h5reader_open_step_dataset(series, 100, "meshes/E/x");
    assert_ptr_equal(h5reader_dataset_file(first), h5reader_dataset_file(second));
    h5reader_close_dataset(first);
    h5reader_close_dataset(second);
    scratch_file("running.h5", add_step);
    assert_true(dataset_element(series, 100, "meshes/E/x", 1) == 101);
    h5reader_close_series(series);
}

static int set_up(void **state) {
    (void)state;
    scratch_file("openpmd.h5", write_openpmd);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(openpmd_in_one_file),
        cmocka_unit_test(openpmd_in_one_file_a_step),
        cmocka_unit_test(steps_share_their_open_file_until_the_run_adds_to_it),
        cmocka_unit_test(every_name_is_listed_once),
        cmocka_unit_test(h5part_has_its_constants_on_the_root),
        cmocka_unit_test(h5part_strings_are_char_arrays),
        cmocka_unit_test(a_base_path_without_a_number_is_one_step),
        cmocka_unit_test(a_pattern_names_groups_or_datasets),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
