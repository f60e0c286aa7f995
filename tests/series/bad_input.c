/* Bad input and the size limits. Each assertion is made on every rank. */
#include "fixtures.h"

#include <math.h>

static const char *path;

static void write_no_layout(const char *file_path) {
    hid_t file = create_file(file_path);
    write_group(file, "twice7");
    write_group(file, "twice007");
    write_group(file, "huge9223372036854775808");
    close_file(file);
}

static void write_text(const char *file_path) {
    write_bytes(file_path, 0, "not a series", 12);
}

static void what_matches_nothing_is_not_found(const char *backend) {
    const h5reader_status absent = H5READER_ERROR_NOT_FOUND;
    h5reader *reader = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_series(reader, scratch_path("absent.h5"), NULL), absent,
                   "absent.h5");
    assert_refused(h5reader_open_series(reader, scratch_path("absent_%%T.h5"), NULL), absent,
                   "absent_%T.h5': no file matches");
    assert_refused(h5reader_open_series(reader, path, OPTIONS(.group_pattern = "/data/s%T")),
                   absent, "matches the pattern '/data/s%T'");
    assert_refused(h5reader_open_series(reader, path, OPTIONS(.group_pattern = "/no/where/%T")),
                   absent, "matches the pattern");
    assert_refused(h5reader_open_series(reader, scratch_path("plain.h5"), NULL), absent,
                   "not in openPMD, H5Part or H5MD layout");
    h5reader_series *series = h5reader_open_series(reader, path, NULL);
    assert_made(series);
    h5reader_close_series(series);
    h5reader_destroy(reader);
}

static void steps_must_be_told_apart(void **state) {
    (void)state;
    const char *plain = scratch_path("plain.h5");
    assert_refused(try_series(plain, OPTIONS(.group_pattern = "twice%T")), H5READER_ERROR_FORMAT,
                   "are both step 7");
    assert_refused(try_series(plain, OPTIONS(.group_pattern = "huge%T")), H5READER_ERROR_LIMIT,
                   "is above");
    scratch_file("many_1.h5", write_openpmd);
    assert_refused(try_series(scratch_path("many_%%T.h5"), NULL), H5READER_ERROR_FORMAT,
                   "holds 3 steps");
}

static void one_bad_file_of_many_is_named(void **state) {
    (void)state;
    const char *pattern = openpmd_files("mixed");
    scratch_file("mixed_000050.h5", write_no_layout);
    assert_refused(try_series(pattern, NULL), H5READER_ERROR_FORMAT, "mixed_000050.h5' is pattern");
    scratch_file("mixed_000040.h5", write_text);
    assert_refused(try_series(pattern, NULL), H5READER_ERROR_FORMAT, "mixed_000040.h5");
}

static void one_ranks_bad_arguments_fail_on_all(void **state) {
    (void)state;
    const h5reader_status bad = H5READER_ERROR_ARGUMENT;
    assert_refused(try_series(is_last_rank() ? NULL : path, NULL), bad, "NULL");
    assert_refused(try_series(path, is_last_rank() ? &(h5reader_series_options){0} : NULL), bad,
                   "struct_size");
    assert_refused(try_series(path, OPTIONS(.group_pattern = "/data")), bad, "needs one %T");
    assert_refused(try_series(path, OPTIONS(.group_pattern = "/%T/%T")), bad, "needs one %T");
    assert_refused(try_series("run%T/%T.h5", NULL), bad, "only one %T");

    h5reader_series *series = test_series(path, NULL);
    assert_refused(h5reader_open_step_dataset(series, is_last_rank() ? 4 : 3, "energy"),
                   H5READER_ERROR_NOT_FOUND, "no such step");
    if (test_rank_count() > 1) {
        const h5reader_status differ = H5READER_ERROR_MISMATCH;
        assert_refused(h5reader_open_step_dataset(series, is_last_rank() ? 20 : 3, "energy"),
                       differ, "different");
        assert_refused(try_series(is_last_rank() ? "other.h5" : path, NULL), differ, "different");
        assert_refused(try_series(path, OPTIONS(.time_name = is_last_rank() ? "dt" : NULL)), differ,
                       "different");
    }
    assert_true(dataset_element(series, 3, "energy", 0) == -3);
    h5reader_close_series(series);
}

static void assert_fails_on_all(const void *handle) {
    assert_null(handle);
    assert_int_not_equal(h5reader_last_status(), H5READER_OK);
    assert_int_equal(test_max(h5reader_last_status()), h5reader_last_status());
}

/* Each argument of each collective call, bad or only different, on each rank in turn. */
static void one_rank_differs(const char *backend) {
    const h5reader_series_options options[] = {{0},
                                               *OPTIONS(.group_pattern = "/data/%T"),
                                               *OPTIONS(.time_name = "dt"),
                                               *OPTIONS(.max_dataset_bytes = 1),
                                               *OPTIONS(.max_held_bytes = 1 << 20),
                                               *OPTIONS(.max_held_bytes = UINT64_MAX)};
    const char *const paths[] = {NULL, "", "absent.h5", "%T%T", scratch_path("plain.h5")};
    const char *const objects[] = {NULL, "absent", "meshes", "meshes/E/x"};
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_series *series = h5reader_open_series(reader, path, NULL);
    for (int odd = 0; test_rank_count() > 1 && odd < test_rank_count(); odd++) {
        const bool differs = test_rank() == odd;
        for (size_t i = 0; i < COUNT_OF(options); i++) {
            assert_fails_on_all(h5reader_open_series(reader, path, differs ? &options[i] : NULL));
        }
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            assert_fails_on_all(h5reader_open_series(reader, differs ? paths[i] : path, NULL));
        }
        for (size_t i = 0; i < COUNT_OF(objects); i++) {
            assert_fails_on_all(
                h5reader_open_step_dataset(series, 3, differs ? objects[i] : "energy"));
        }
        assert_fails_on_all(h5reader_open_step_dataset(series, differs ? -1 : 3, "energy"));
        assert_fails_on_all(h5reader_open_step_dataset(series, differs ? 20 : 3, "energy"));
        assert_fails_on_all(differs ? (void *)h5reader_open_series(reader, path, NULL)
                                    : (void *)h5reader_open_step_dataset(series, 3, "energy"));
    }
    assert_true(dataset_element(series, 3, "energy", 0) == -3);
    h5reader_close_series(series);
    h5reader_destroy(reader);
}

static void bad_look_ups_say_what_was_asked(void **state) {
    (void)state;
    const h5reader_status bad = H5READER_ERROR_ARGUMENT;
    h5reader_series *series = test_series(path, NULL);
    double out[6];
    assert_fails(status_at(series, 21, ".", "dt"), H5READER_ERROR_NOT_FOUND, "from 3 to 100");
    assert_fails(status_at(series, 3, NULL, "dt"), bad, "NULL");
    assert_fails(status_at(series, 3, ".", ""), bad, "empty");
    assert_fails(h5reader_read_step_value(series, 3, "meshes/E", "unitDimension", H5READER_FLOAT64,
                                          out, sizeof out),
                 H5READER_ERROR_BUFFER, "need 56 bytes");
    assert_fails(h5reader_read_step_value(series, 3, ".", "dt", H5READER_FLOAT64, NULL, 8), bad,
                 "NULL");
    assert_fails(h5reader_read_step_value(series, 3, ".", "dt", (h5reader_type)12, out, 8), bad,
                 "12");
    assert_fails(h5reader_find_step(series, NAN, &(int64_t){0}), bad, "NaN");
    assert_fails(h5reader_find_step(series, 0, NULL), bad, "NULL");
    assert_fails(h5reader_series_varies(series, ".", "dt", NULL), bad, "NULL");
    assert_fails(h5reader_describe_step_value(series, 3, ".", "dt", NULL, 0), bad, "NULL");
    h5reader_close_series(series);

    series = try_series("absent.h5", NULL);
    assert_fails(status_at(series, 3, ".", "dt"), H5READER_ERROR_NOT_FOUND, "absent.h5");
    assert_refused(h5reader_describe_series(series), H5READER_ERROR_NOT_FOUND, "absent.h5");
    assert_refused(h5reader_open_step_dataset(series, 3, "."), H5READER_ERROR_NOT_FOUND,
                   "absent.h5");
    h5reader_close_series(series);
}

static void the_limits_are_exact(void **state) {
    (void)state;
    const h5reader_status over = H5READER_ERROR_LIMIT;
    const uint64_t mesh_bytes = MESH_CELLS * sizeof(double);
    h5reader_series *series = test_series(path, OPTIONS(.max_dataset_bytes = mesh_bytes - 1));
    assert_fails(status_at(series, 3, "meshes/E/x", NULL), over, "max_dataset_bytes, 1599");
    assert_fails(h5reader_series_varies(series, "meshes/E/x", NULL, &(bool){false}), over,
                 "max_dataset_bytes");
    h5reader_close_series(series);

    series = test_series(path, OPTIONS(.max_dataset_bytes = mesh_bytes));
    assert_ok(status_at(series, 3, "meshes/E/x", NULL));
    const uint64_t held = h5reader_describe_series(series)->held_bytes;
    h5reader_close_series(series);
    h5reader_close_series(
        test_series(path, OPTIONS(.max_dataset_bytes = mesh_bytes, .max_held_bytes = held)));
    assert_refused(
        try_series(path, OPTIONS(.max_dataset_bytes = mesh_bytes, .max_held_bytes = held - 1)),
        over, "raise max_held_bytes");
    assert_refused(try_series(path, OPTIONS(.max_held_bytes = 1)), over, "limit of 1 bytes");
    assert_refused(try_series(path, OPTIONS(.max_held_bytes = (1U << 30U) + 1)), over, "1 GiB");
}

static void older_shorter_options_take_defaults(void **state) {
    (void)state;
    h5reader_series_options options = {offsetof(h5reader_series_options, max_held_bytes), "data/%T",
                                       NULL, 0, 1};
    h5reader_series *series = test_series(path, &options);
    assert_steps(series, "pattern", openpmd_steps, OPENPMD_STEP_COUNT);
    h5reader_close_series(series);
}

static int set_up(void **state) {
    (void)state;
    path = scratch_file("openpmd.h5", write_openpmd);
    scratch_file("plain.h5", write_no_layout);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(what_matches_nothing_is_not_found),
        cmocka_unit_test(steps_must_be_told_apart),
        cmocka_unit_test(one_bad_file_of_many_is_named),
        cmocka_unit_test(one_ranks_bad_arguments_fail_on_all),
        on_every_backend(one_rank_differs),
        cmocka_unit_test(bad_look_ups_say_what_was_asked),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(older_shorter_options_take_defaults),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
