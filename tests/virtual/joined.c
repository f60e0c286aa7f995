/* One dataset name across many files. */
#include "pick.h"
#include "sample.h"

#include <h5reader/joined.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PARTS = 12, WIDTH = 3, EMPTY_PART = 4 };

static hsize_t length_of(hsize_t part) {
    return part == EMPTY_PART ? 0 : 1 + part * 5 % 7;
}

static hsize_t start_of(hsize_t part) {
    return part == 0 ? 0 : start_of(part - 1) + length_of(part - 1);
}

static void write_block(hid_t file, const char *name, hsize_t rows, hsize_t columns, hsize_t first,
                        hsize_t row_step, bool is_chunked) {
    int32_t *values = test_allocate(rows * columns, sizeof *values);
    for (hsize_t i = 0; i < rows * columns; i++) {
        values[i] = sample_value(first + i / columns * row_step + i % columns);
    }
    hid_t creation = is_chunked && rows * columns > 0
                         ? chunked_layout(2, (hsize_t[]){1, 1}, WITH_GZIP)
                         : H5Pcreate(H5P_DATASET_CREATE);
    write_dataset(file, name, H5T_NATIVE_INT32, 2, (hsize_t[]){rows, columns}, creation, values);
    H5Pclose(creation);
    free(values);
}

/* Each name, rightly joined, holds the sample values in order, as it does in the file at `path`. */
static void write_parts(const char *path) {
    hsize_t total = start_of(PARTS);
    for (hsize_t part = 0; part < PARTS; part++) {
        hid_t file = create_file(scratch_path("part.%d.h5", (int)part));
        write_block(file, "rows", length_of(part), WIDTH, start_of(part) * WIDTH, WIDTH,
                    part % 2 == 0);
        write_block(file, "columns", WIDTH, length_of(part), start_of(part), total, part % 3 == 1);
        write_block(file, "planes", 2, WIDTH, part * WIDTH, PARTS * WIDTH, false);
        uint32_t value = (uint32_t)sample_value(part);
        value = part == 1 ? __builtin_bswap32(value) : value;
        bool is_big = (part == 1) == (H5Tget_order(H5T_NATIVE_INT32) == H5T_ORDER_LE);
        write_dataset(file, "scalar", is_big ? H5T_STD_I32BE : H5T_STD_I32LE, 0, NULL, H5P_DEFAULT,
                      &value);
        write_vector(file, "mixed", part == 10 ? H5T_NATIVE_FLOAT : H5T_NATIVE_INT32, 1, &value);
        write_strings(file, "names", 1, (const char *[]){part == 11 ? "last" : "other"});
        write_vector(file, "references", H5T_STD_REF_OBJ, 1, NULL);
        if (part % 4 == 2) {
            write_vector(file, "gas/mass", H5T_NATIVE_INT32, 1, &(int32_t){sample_value(part / 4)});
        }
        close_file(file);
    }
    hid_t file = create_file(path);
    int32_t *values = sample_values(2 * PARTS * WIDTH);
    write_block(file, "rows", total, WIDTH, 0, WIDTH, false);
    write_block(file, "columns", WIDTH, total, 0, total, false);
    write_dataset(file, "planes", H5T_NATIVE_INT32, 3, (hsize_t[]){2, PARTS, WIDTH}, H5P_DEFAULT,
                  values);
    write_vector(file, "scalar", H5T_NATIVE_INT32, PARTS, values);
    write_vector(file, "gas/mass", H5T_NATIVE_INT32, 3, values);
    close_file(file);
    free(values);
    assert_int_equal(link(path, scratch_path("odd[1].h5")), 0);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("whole.h5", write_parts);
    return 0;
}

static h5reader_dataset *join_paths(const char *backend, const char *const *paths, size_t count,
                                    const char *name, h5reader_join_options options) {
    options.struct_size = sizeof options;
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_dataset *joined = h5reader_open_joined(reader, paths, count, name, &options);
    h5reader_destroy(reader);
    return joined;
}

static h5reader_dataset *join(const char *backend, const char *name,
                              h5reader_join_options options) {
    return join_paths(backend, (const char *[]){scratch_path("part.*.h5")}, 1, name, options);
}

static void check_against_whole(const char *backend, const char *name,
                                h5reader_join_options options) {
    oracle truth;
    hid_t whole = H5Fopen(scratch_path("whole.h5"), H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_that(oracle_load(whole, name, &truth), "HDF5 cannot read %s", name);
    close_file(whole);
    h5reader_dataset *joined = join(backend, name, options);
    assert_made(joined);
    const h5reader_dataset_info *info = h5reader_describe(joined);
    assert_contains(info->layout, "joined");
    assert_that(info->axis_count == truth.axis_count && info->size == truth.size &&
                    memcmp(info->shape, truth.shape, truth.axis_count * sizeof *truth.shape) == 0,
                "%s has another shape", name);
    test_random random = {(uint64_t)test_rank()};
    for (int i = 0; i < 8; i++) {
        pick chosen = i == 0 ? pick_all() : pick_random(&random, &truth);
        uint64_t count = 0;
        uint64_t *elements = pick_elements(&chosen, &truth, &count);
        int32_t *out = test_allocate(count, sizeof *out);
        assert_ok(h5reader_read_selection(joined, chosen.selection, H5READER_INT32, out,
                                          count * sizeof *out));
        for (uint64_t j = 0; j < count; j++) {
            assert_that(out[j] == sample_value(elements[j]), "%s: read %d is wrong", name, i);
        }
        free(out);
        free(elements);
        pick_free(&chosen);
    }
    h5reader_close_dataset(joined);
    oracle_free(&truth);
}

static void parts_join_on_any_axis_in_numeric_order(const char *backend) {
    check_against_whole(backend, "rows", (h5reader_join_options){0});
    check_against_whole(backend, "columns", (h5reader_join_options){.axis = 1});
    check_against_whole(backend, "planes", (h5reader_join_options){.axis = 1, .new_axis = true});
    check_against_whole(backend, "scalar", (h5reader_join_options){.new_axis = true});
    check_against_whole(backend, "gas/mass", (h5reader_join_options){.skip_absent = true});
}

static void strings_join_too(const char *backend) {
    char *names[PARTS];
    h5reader_dataset *joined = join(backend, "names", (h5reader_join_options){0});
    assert_ok(read_all(joined, H5READER_STRING, (void *)names, sizeof names));
    assert_contains(names[0], "other");
    assert_contains(names[PARTS - 1], "last");
    h5reader_free_strings(names, PARTS);
    h5reader_close_dataset(joined);
}

static void a_list_keeps_its_order_and_outlasts_the_working_directory(void **state) {
    (void)state;
    static const char *const paths[] = {"part.2.h5", "part.4.h5", "odd[1].h5", "part.[12].h5"};
    static const char *const found[] = {"/part.2.h5", "/part.4.h5", "/odd[1].h5", "/part.1.h5",
                                        "/part.2.h5"};
    const uint64_t lengths[] = {length_of(2), 0, start_of(PARTS), length_of(1), length_of(2)};
    assert_int_equal(chdir(scratch_path(".")), 0);
    h5reader *reader = test_reader("backend=auto");
    h5reader_dataset *joined = h5reader_open_joined(reader, paths, COUNT_OF(paths), "rows", NULL);
    assert_made(joined);
    assert_int_equal(chdir("/"), 0);
    h5reader_range range = {0, 0};
    for (size_t i = 0, end = 0; i < COUNT_OF(found); end += lengths[i++]) {
        assert_contains(h5reader_joined_part(joined, i, &range), found[i]);
        assert_true(range.begin == end && range.end == end + lengths[i]);
    }
    assert_null(h5reader_joined_part(joined, COUNT_OF(found), NULL));
    int32_t row[WIDTH];
    assert_ok(read_range(joined, range.begin, range.begin + 1, H5READER_INT32, row, sizeof row));
    assert_int_equal(row[0], sample_value(start_of(2) * WIDTH));
    h5reader_close_dataset(joined);
    h5reader_destroy(reader);
}

static void a_part_that_disagrees_is_named(const char *backend) {
    const h5reader_join_options plain = {0};
    assert_refused(join(backend, "mixed", plain), H5READER_ERROR_TYPE,
                   "part.10.h5': it holds float32");
    assert_refused(join(backend, "columns", plain), H5READER_ERROR_TYPE,
                   "part.1.h5': its shape is [3, 6], but the first part's is [3, 1]");
    assert_refused(join(backend, "gas/mass", plain), H5READER_ERROR_NOT_FOUND, "part.0.h5");
    const char *paths[] = {scratch_path("part.2.h5"), scratch_path("part.3.h5")};
    assert_refused(join_paths(backend, paths, 2, "gas/mass", plain), H5READER_ERROR_NOT_FOUND,
                   "part.3.h5");
    paths[1] = scratch_path("gone.h5");
    assert_refused(
        join_paths(backend, paths, 2, "rows", (h5reader_join_options){.skip_absent = true}),
        H5READER_ERROR_NOT_FOUND, "gone.h5");
}

static void bad_arguments_fail_on_all_ranks(void **state) {
    (void)state;
    const h5reader_join_options plain = {0};
    assert_refused(join("auto", "rows", (h5reader_join_options){.axis = 2}),
                   H5READER_ERROR_ARGUMENT, "axis 2");
    assert_refused(join("auto", "references", plain), H5READER_ERROR_UNSUPPORTED, "own file");
    assert_refused(join("auto", "scalar", plain), H5READER_ERROR_ARGUMENT, "0 axes");
    assert_refused(join("auto", "dust", (h5reader_join_options){.skip_absent = true}),
                   H5READER_ERROR_NOT_FOUND, "none of the 12");
    assert_refused(join("auto", is_last_rank() ? NULL : "rows", plain), H5READER_ERROR_ARGUMENT,
                   "NULL");
    const char *paths[] = {scratch_path("nothing.*.h5"), is_last_rank() ? NULL : "x"};
    assert_refused(join_paths("auto", paths, 1, "rows", plain), H5READER_ERROR_NOT_FOUND,
                   "no file matches");
    assert_refused(join_paths("auto", paths, 2, "rows", plain), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(join_paths("auto", paths, !is_last_rank(), "rows", plain),
                   H5READER_ERROR_ARGUMENT, "no files");
    if (test_rank_count() > 1) {
        assert_refused(join("auto", "planes", (h5reader_join_options){.axis = is_last_rank()}),
                       H5READER_ERROR_MISMATCH, "");
    }
}

static void a_part_that_has_gone_is_never_filled(void **state) {
    (void)state;
    const char *paths[] = {scratch_path("part.0.h5"), scratch_path("brief.h5")};
    assert_true(test_rank() > 0 || link(scratch_path("part.1.h5"), paths[1]) == 0);
    h5reader_dataset *joined =
        join_paths("auto,missing_sources=fill", paths, 2, "rows", (h5reader_join_options){0});
    assert_made(joined);
    assert_true(test_rank() > 0 || unlink(paths[1]) == 0);
    int32_t out[64];
    assert_fails(read_all(joined, H5READER_INT32, out, sizeof out), H5READER_ERROR_NOT_FOUND,
                 "brief.h5");
    h5reader_close_dataset(joined);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(parts_join_on_any_axis_in_numeric_order),
        quietly_on_every_backend(strings_join_too),
        quietly_on_every_backend(a_part_that_disagrees_is_named),
        cmocka_unit_test(a_list_keeps_its_order_and_outlasts_the_working_directory),
        cmocka_unit_test(bad_arguments_fail_on_all_ranks),
        cmocka_unit_test(a_part_that_has_gone_is_never_filled),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
