#include "fixtures.h"

typedef struct {
    uint64_t first, past, stride;
} frame_window;

static h5reader_report *open_report(const char *path, uint64_t reader) {
    h5reader_file *file = open_with_reader(path, reader);
    h5reader_report *report = h5reader_open_report(file, NULL);
    h5reader_close_file(file);
    return report;
}

static void check_node(const h5reader_frames *frames, const report_variant *variant, size_t node,
                       frame_window window) {
    size_t place = 0;
    while (place < REPORT_NODES && report_node(variant, place) != frames->node_ids[node]) {
        place++;
    }
    const size_t elements = place < REPORT_NODES ? place % 4 : 0;
    assert_int_equal(frames->offsets[node + 1] - frames->offsets[node], elements);
    for (size_t i = 0; i < elements; i++) {
        const uint64_t column = report_first_column(place) + i;
        const size_t element = frames->offsets[node] + i;
        assert_int_equal(frames->element_ids[element], 7 * column);
        for (size_t frame = 0; frame < frames->frame_count; frame++) {
            const size_t at = frame * frames->element_count + element;
            const double value = frames->type == H5READER_FLOAT32 ? ((float *)frames->values)[at]
                                                                  : ((double *)frames->values)[at];
            assert_true(value == (double)(1000 * (window.first + frame * window.stride) + column));
        }
    }
}

static void check_frames(const h5reader_frames *frames, const report_variant *variant,
                         const id_choice *nodes, frame_window window) {
    size_t count = 0;
    for (uint64_t frame = window.first; frame < window.past && frame < REPORT_FRAMES;
         frame += window.stride) {
        assert_that(count < frames->frame_count, "frame %d is missing", (int)frame);
        const double error = frames->times[count++] - (10 + (double)frame / 10);
        assert_true(error > -1e-12 && error < 1e-12);
    }
    assert_int_equal(frames->frame_count, count);
    const bool all = h5reader_selection_size(nodes->selection) == H5READER_SIZE_UNKNOWN;
    assert_int_equal(frames->node_count, nodes->count);
    for (size_t i = 0; i < nodes->count; i++) {
        assert_int_equal(frames->node_ids[i], all ? report_node(variant, i) : nodes->ids[i]);
        check_node(frames, variant, i, window);
    }
    assert_int_equal(frames->offsets[0], 0);
    assert_int_equal(frames->offsets[nodes->count], frames->element_count);
}

static void check_random_read(h5reader_report *report, const report_variant *variant,
                              uint64_t seed) {
    test_random random = {seed * 10 + (uint64_t)test_rank()};
    frame_window window = {.first = random_below(&random, REPORT_FRAMES + 5)};
    window.past = window.first + random_below(&random, REPORT_FRAMES);
    window.stride = random_between(&random, 1, 5);
    id_choice nodes = choose_ids(seed, REPORT_NODES, 3 * REPORT_NODES + 3);
    h5reader_frames *frames =
        h5reader_read_report(report, nodes.selection, (double)(100 + window.first) / 10,
                             (double)(100 + window.past) / 10, window.stride,
                             seed % 2 == 0 ? H5READER_FLOAT32 : H5READER_FLOAT64);
    assert_made(frames);
    check_frames(frames, variant, &nodes, window);
    h5reader_frames_free(frames);
    free_choice(&nodes);
}

static void every_variant_agrees_with_a_plain_loop(void **state) {
    (void)state;
    static const report_variant variants[] = {
        {"index_pointers", .unsorted = false},
        {"index_pointer", .unsorted = true, .float64 = true, .chunked = true},
        {"index_pointers", .unsorted = true, .float32_time = true, .no_last_pointer = true},
    };
    const uint64_t seeds = test_seed_count(6);
    for (size_t i = 0; i < COUNT_OF(variants) * READER_COUNT; i++) {
        const report_variant *variant = &variants[i / READER_COUNT];
        const char *path = scratch_path("report%zu.h5", i);
        ON_RANK_0(write_report_file(path, variant));
        h5reader_report *report = open_report(path, i);
        assert_made(report);
        const h5reader_report_info *info = h5reader_describe_report(report);
        assert_true(info->start == 10 && info->stop == 15 && info->step == 0.1);
        assert_true(info->frame_count == REPORT_FRAMES && info->node_count == REPORT_NODES);
        assert_int_equal(info->type, variant->float64 ? H5READER_FLOAT64 : H5READER_FLOAT32);
        assert_string_equal(info->units, "mV");
        assert_string_equal(info->time_units, "ms");
        for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
            test_context("case %zu, seed %d", i, (int)seed);
            check_random_read(report, variant, i * seeds + seed);
        }
        h5reader_close_report(report);
    }
}

static void windows_are_half_open_and_forgive_rounding(void **state) {
    (void)state;
    static const struct {
        double start, stop;
        frame_window frames;
    } cases[] = {
        {-INFINITY, INFINITY, {0, REPORT_FRAMES, 1}},
        {-1e300, 1e300, {0, REPORT_FRAMES, 7}},
        {10 + 0.1 + 0.2, 10.7 - 0.1, {3, 6, 1}},
        {10.05, 10.25, {1, 3, 1}},
        {10.2, 10.2, {0, 0, 1}},
        {14.9, 15, {49, 50, 1}},
        {0, 10, {0, 0, 1}},
        {15, INFINITY, {0, 0, 1}},
        {-INFINITY, -INFINITY, {0, 0, 1}},
        {INFINITY, INFINITY, {0, 0, 1}},
        {10, 15, {0, 1, UINT64_MAX}},
    };
    h5reader_report *report = open_report(scratch_file("windows.h5", write_plain_report), 2);
    id_choice nodes = choose_these((uint64_t[]){16, 4}, 2);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_context("case %zu", i);
        h5reader_frames *frames =
            h5reader_read_report(report, nodes.selection, cases[i].start, cases[i].stop,
                                 cases[i].frames.stride, H5READER_FLOAT32);
        assert_made(frames);
        check_frames(frames, &(report_variant){.unsorted = true}, &nodes, cases[i].frames);
        h5reader_frames_free(frames);
    }
    assert_refused(h5reader_read_report(report, nodes.selection, 12, 11, 1, H5READER_FLOAT32),
                   H5READER_ERROR_ARGUMENT, "12 to 11 is not a time window");
    assert_refused(h5reader_read_report(report, nodes.selection, NAN, 11, 1, H5READER_FLOAT32),
                   H5READER_ERROR_ARGUMENT, "not a time window");
    assert_refused(h5reader_read_report(report, nodes.selection, 10, 11, 0, H5READER_FLOAT32),
                   H5READER_ERROR_ARGUMENT, "stride");
    assert_refused(h5reader_read_report(report, nodes.selection, 10, 11, 1, H5READER_STRING),
                   H5READER_ERROR_ARGUMENT, "number type");
    free_choice(&nodes);
    h5reader_close_report(report);
}

static void inclusive_windows_hold_the_frame_at_their_end(void **state) {
    (void)state;
    static const struct {
        double start, stop;
        frame_window frames;
    } cases[] = {
        {10 + 0.1 + 0.2, 10.7 - 0.1, {3, 7, 1}},
        {10.05, 10.25, {1, 3, 1}},
        {10.2, 10.2, {2, 3, 1}},
        {0, 10, {0, 1, 1}},
        {14.9, INFINITY, {49, 50, 1}},
        {-INFINITY, 9.99, {0, 0, 1}},
    };
    h5reader_report *report = open_report(scratch_file("inclusive.h5", write_plain_report), 2);
    id_choice nodes = choose_these((uint64_t[]){16, 4}, 2);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_context("case %zu", i);
        h5reader_frames *frames = h5reader_read_report_inclusive(
            report, nodes.selection, cases[i].start, cases[i].stop, 1, H5READER_FLOAT32);
        assert_made(frames);
        check_frames(frames, &(report_variant){.unsorted = true}, &nodes, cases[i].frames);
        h5reader_frames_free(frames);
    }
    free_choice(&nodes);
    h5reader_close_report(report);
}

/* The variable "v", and the same values as the unnamed one. */
static void write_older_report(const char *path) {
    static const char *const moves[][2] = {{"/report/r/mapping", "/mapping"},
                                           {"/mapping/node_ids", "/mapping/gids"},
                                           {"/mapping/element_ids", "/mapping/element_id"},
                                           {"/mapping/index_pointers", "/mapping/index_pointer"},
                                           {"/report/r", "/v"},
                                           {"/report", "/notes"}};
    write_plain_report(path);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        assert_hdf5(H5Lmove(file, moves[i][0], file, moves[i][1], H5P_DEFAULT, H5P_DEFAULT));
    }
    assert_hdf5(H5Lcreate_hard(file, "/v/data", file, "/data", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static void the_older_layout_has_a_population_for_each_variable(void **state) {
    (void)state;
    h5reader_file *file = open_with_reader(scratch_file("older.h5", write_older_report), 2);
    assert_refused(h5reader_open_report(file, NULL), H5READER_ERROR_ARGUMENT,
                   "2 report populations; name one of '', 'v'");
    for (uint64_t seed = 0; seed < 6; seed++) {
        h5reader_report *report = h5reader_open_report(file, seed % 2 == 0 ? "v" : "");
        assert_made(report);
        assert_string_equal(h5reader_describe_report(report)->units, "mV");
        check_random_read(report, &(report_variant){.unsorted = true}, seed);
        h5reader_close_report(report);
    }
    h5reader_close_file(file);
}

static void expect_damage(const char *name, size_t rows, const int64_t *values, const char *text) {
    const char *path = scratch_path("damaged.h5");
    char full_name[64];
    snprintf(full_name, sizeof full_name, "/report/r/%s", name);
    ON_RANK_0(write_plain_report(path); replace_integers(path, full_name, rows, 1, values));
    assert_refused(open_report(path, 2), H5READER_ERROR_FORMAT, text);
}

static void a_damaged_mapping_is_refused(void **state) {
    (void)state;
    const int64_t zeros[REPORT_NODES] = {0};
    expect_damage("mapping/node_ids", REPORT_NODES, zeros, "lists node 0 twice");
    expect_damage("mapping/index_pointers", 5, zeros, "5 rows, not 13");
    expect_damage("mapping/index_pointers", 13, (int64_t[13]){0, 2, 1}, "range [2, 1)");
    expect_damage("mapping/index_pointers", 13, (int64_t[13]){[12] = 19}, "within the 18 elements");
    expect_damage("mapping/element_ids", 5, zeros, "5 rows, not 18");
    expect_damage("mapping/time", 3, zeros, "a step of 0");
    expect_damage("data", 3, zeros, "1 axes, not 2");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_agrees_with_a_plain_loop),
        cmocka_unit_test(windows_are_half_open_and_forgive_rounding),
        cmocka_unit_test(inclusive_windows_hold_the_frame_at_their_end),
        cmocka_unit_test(the_older_layout_has_a_population_for_each_variable),
        cmocka_unit_test(a_damaged_mapping_is_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
