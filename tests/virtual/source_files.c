/* Where a virtual dataset's sources are found, which of them are opened, and how they are read. */
#include "sample.h"

#include <dirent.h>
#include <h5reader/plan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PART = 10, PART_COUNT = 90, FEW_DESCRIPTORS = 80, SIZE = PART * PART_COUNT };
enum { LONG_SIZE = 600000 };

/* Maps `count` elements of a source, from its start, to a stride of the virtual dataset. */
static void map_stride(hid_t creation, hid_t space, hsize_t first, hsize_t step, hsize_t count,
                       const char *file, const char *dataset) {
    hid_t taken = count == H5S_UNLIMITED ? H5Scopy(space) : H5Screate_simple(1, &count, NULL);
    if (count == H5S_UNLIMITED) {
        assert_hdf5(H5Sselect_hyperslab(taken, H5S_SELECT_SET, (hsize_t[]){0}, NULL, (hsize_t[]){1},
                                        &count));
    }
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, &step, &count, NULL));
    assert_hdf5(H5Pset_virtual(creation, space, file, dataset, taken));
    H5Sclose(taken);
}

typedef struct {
    hid_t space, creation;
} draft;

static draft start_virtual(hsize_t size) {
    return (draft){H5Screate_simple(1, &size, (hsize_t[]){H5S_UNLIMITED}),
                   H5Pcreate(H5P_DATASET_CREATE)};
}

static void finish_virtual(hid_t file, const char *name, hid_t type, draft d) {
    assert_hdf5(
        H5Dclose(H5Dcreate2(file, name, type, d.space, H5P_DEFAULT, d.creation, H5P_DEFAULT)));
    H5Pclose(d.creation);
    H5Sclose(d.space);
}

static void write_view(hid_t file, const char *name, hid_t type, hsize_t size, hsize_t count,
                       const char *source_file, const char *source) {
    draft d = start_virtual(size);
    map_stride(d.creation, d.space, 0, 1, count, source_file, source);
    finish_virtual(file, name, type, d);
}

/* In "stacked" the parts follow one another, and in "dealt" they take turns without end. */
static void write_parts(hid_t file) {
    draft stacked = start_virtual(SIZE);
    draft dealt = start_virtual(1);
    for (hsize_t part = 0; part < PART_COUNT; part++) {
        int32_t block[PART];
        int32_t turns[PART];
        for (hsize_t i = 0; i < PART; i++) {
            block[i] = sample_value(part * PART + i);
            turns[i] = sample_value(i * PART_COUNT + part);
        }
        const char *path = scratch_path("part-%d.h5", (int)part);
        hid_t source = create_file(path);
        write_vector(source, "block", H5T_NATIVE_INT32, PART, block);
        write_vector(source, "turns", H5T_NATIVE_INT32, PART, turns);
        close_file(source);
        map_stride(stacked.creation, stacked.space, part * PART, 1, PART, strrchr(path, '/') + 1,
                   "block");
        map_stride(dealt.creation, dealt.space, part, PART_COUNT, H5S_UNLIMITED, path, "turns");
    }
    finish_virtual(file, "stacked", H5T_NATIVE_INT32, stacked);
    finish_virtual(file, "dealt", H5T_NATIVE_INT32, dealt);
}

/* The even elements come from one source, and the odd ones from two axes of another. */
static void write_long(hid_t file) {
    int32_t *values = test_allocate(LONG_SIZE, sizeof *values);
    for (uint64_t i = 0; i < LONG_SIZE; i++) {
        values[i % 2 * (LONG_SIZE / 2) + i / 2] = sample_value(i);
    }
    hid_t creation = chunked_layout(2, (hsize_t[]){100, 70}, WITH_SHUFFLE);
    write_vector(file, "even", H5T_NATIVE_INT32, LONG_SIZE / 2, values);
    write_dataset(file, "odd", H5T_NATIVE_INT32, 2, (hsize_t[]){LONG_SIZE / 600, 300}, creation,
                  values + LONG_SIZE / 2);
    H5Pclose(creation);
    free(values);
    draft d = start_virtual(LONG_SIZE);
    map_stride(d.creation, d.space, 0, 2, LONG_SIZE / 2, ".", "even");
    map_stride(d.creation, d.space, 1, 2, LONG_SIZE / 2, ".", "odd");
    finish_virtual(file, "long", H5T_NATIVE_INT32, d);
}

typedef struct {
    int8_t flag;
    double weight;
} record;

static hid_t record_type(size_t bytes, size_t weight_offset, hid_t weight) {
    hid_t type = H5Tcreate(H5T_COMPOUND, bytes);
    assert_hdf5(H5Tinsert(type, "flag", 0, H5T_NATIVE_INT8));
    assert_hdf5(H5Tinsert(type, "weight", weight_offset, weight));
    return type;
}

static void write_other_types(hid_t file) {
    hid_t padded = record_type(sizeof(record), offsetof(record, weight), H5T_NATIVE_DOUBLE);
    hid_t stored[] = {record_type(9, 1, H5T_IEEE_F64BE), record_type(5, 1, H5T_NATIVE_FLOAT)};
    draft d = start_virtual(4);
    for (hsize_t i = 0; i < 2; i++) {
        record records[4] = {{(int8_t)i, 0.5}, {(int8_t)(i + 2), 1.5}};
        record background[2] = {0};
        assert_hdf5(H5Tconvert(padded, stored[i], 2, records, background, H5P_DEFAULT));
        write_vector(file, i ? "narrow" : "packed", stored[i], 2, records);
        map_stride(d.creation, d.space, i, 2, 2, ".", i ? "narrow" : "packed");
        H5Tclose(stored[i]);
    }
    finish_virtual(file, "records", padded, d);
    H5Tclose(padded);

    hid_t text = string_type(H5T_VARIABLE);
    write_strings(file, "words", 2, (const char *[]){"one", "three"});
    d = start_virtual(4);
    assert_hdf5(H5Pset_fill_value(d.creation, text, (const char *[]){"none"}));
    map_stride(d.creation, d.space, 1, 2, 2, ".", "words");
    finish_virtual(file, "strings", text, d);
    H5Tclose(text);
}

/* Two numbered series take turns, and the second has lost its second file. */
static void write_series(hid_t file) {
    draft d = start_virtual(1);
    hid_t whole = H5Screate_simple(1, (hsize_t[]){2}, NULL);
    for (hsize_t series = 0; series < 2; series++) {
        for (hsize_t i = 0; i < 4; i++) {
            hid_t part = create_file(scratch_path("%c%d.h5", "AB"[series], (int)i));
            uint64_t first = 4 * i + 2 * series;
            write_vector(part, "x", H5T_NATIVE_INT32, 2,
                         (int32_t[]){sample_value(first), sample_value(first + 1)});
            close_file(part);
        }
        assert_hdf5(H5Sselect_hyperslab(d.space, H5S_SELECT_SET, (hsize_t[]){2 * series},
                                        (hsize_t[]){4}, (hsize_t[]){H5S_UNLIMITED},
                                        (hsize_t[]){2}));
        assert_hdf5(
            H5Pset_virtual(d.creation, d.space, series == 0 ? "A%b.h5" : "B%b.h5", "x", whole));
    }
    H5Sclose(whole);
    assert_int_equal(unlink(scratch_path("B1.h5")), 0);
    finish_virtual(file, "series", H5T_NATIVE_INT32, d);
}

static void write_with_empty_slices(hid_t file) {
    draft d = start_virtual(PART);
    hid_t nothing = H5Screate_simple(1, (hsize_t[]){PART}, NULL);
    H5Sselect_none(nothing);
    assert_hdf5(H5Pset_virtual(d.creation, nothing, "part-1.h5", "block", nothing));
    map_stride(d.creation, d.space, 0, 1, PART, "part-0.h5", "block");
    assert_hdf5(H5Pset_virtual(d.creation, nothing, "gone.h5", "block", nothing));
    H5Sclose(nothing);
    finish_virtual(file, "empty_slices", H5T_NATIVE_INT32, d);
}

static void write_views(const char *path) {
    int32_t *values = sample_values(PART);
    assert_int_equal(mkdir(scratch_path("sub"), S_IRWXU), 0);
    hid_t file = create_file(scratch_path("sub/hidden.h5"));
    write_vector(file, "x", H5T_NATIVE_INT32, PART, values);
    close_file(file);
    write_bytes(scratch_path("text.h5"), 0, "no HDF5 here", 12);

    /* The older format lists each block of a stride, and HDF5 opens that in quadratic time. */
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    assert_hdf5(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    write_view(file, "hidden", H5T_NATIVE_INT32, PART, PART, "hidden.h5", "x");
    write_view(file, "hidden_endless", H5T_NATIVE_INT32, 1, H5S_UNLIMITED, "hidden.h5", "x");
    write_view(file, "damaged", H5T_NATIVE_INT32, PART, PART, "text.h5", "x");
    write_view(file, "endless_circle", H5T_NATIVE_INT32, 1, H5S_UNLIMITED, ".", "endless_circle");
    write_view(file, "too_long", H5T_NATIVE_INT32, PART + 2, PART + 2, "part-0.h5", "block");
    draft d = start_virtual(1);
    write_vector(file, "five", H5T_NATIVE_INT32, 5, values);
    map_stride(d.creation, d.space, 0, 2, H5S_UNLIMITED, ".", "five");
    map_stride(d.creation, d.space, 1, 2, H5S_UNLIMITED, "gone.h5", "x");
    finish_virtual(file, "half_missing", H5T_NATIVE_INT32, d);
    write_series(file);
    write_with_empty_slices(file);
    write_parts(file);
    write_long(file);
    write_other_types(file);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("views.h5", write_views);
    return 0;
}

static h5reader_dataset *open_view(const char *backend, const char *options, const char *name) {
    h5reader_file *file = test_open(scratch_path("views.h5"), "backend=%s,%s", backend, options);
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    h5reader_close_file(file);
    return dataset;
}

static h5reader_status read_view(const char *backend, const char *options, const char *name,
                                 uint64_t begin, uint64_t end) {
    h5reader_dataset *dataset = open_view(backend, options, name);
    h5reader_status status =
        dataset != NULL ? sample_read(dataset, begin, end) : h5reader_last_status();
    h5reader_close_dataset(dataset);
    return status;
}

static void each_folder_of_the_prefix_may_start_at_the_origin(const char *backend) {
    static const char *const prefixes[] = {"${ORIGIN}/sub:/other", "/other:${ORIGIN}/sub",
                                           "${ORIGIN}sub"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        setenv("HDF5_VDS_PREFIX", prefixes[i], 1);
        assert_ok(read_view(backend, "", "hidden", 0, PART));
        assert_ok(read_view(backend, "", "hidden_endless", 0, PART));
    }
    unsetenv("HDF5_VDS_PREFIX");
    assert_fails(read_view(backend, "", "hidden", 0, PART), H5READER_ERROR_NOT_FOUND, "hidden.h5");
}

static void a_damaged_source_is_not_a_missing_one(const char *backend) {
    assert_fails(read_view(backend, "missing_sources=fill", "damaged", 0, PART),
                 H5READER_ERROR_FORMAT, "'text.h5': not an HDF5 file");
}

static void a_circle_of_unlimited_mappings_does_not_open(const char *backend) {
    assert_refused(open_view(backend, "", "endless_circle"), H5READER_ERROR_LIMIT, "circle");
}

static void a_source_that_is_mapped_whole_may_have_lost_rows(const char *backend) {
    assert_ok(read_view(backend, "", "too_long", 0, PART));
    assert_fails(read_view(backend, "", "too_long", 0, PART + 1), H5READER_ERROR_FORMAT, "has 10");
}

static void only_the_elements_of_a_missing_source_fail(const char *backend) {
    h5reader_dataset *dataset = open_view(backend, "", "half_missing");
    assert_made(dataset);
    assert_between(h5reader_describe(dataset)->size, 9, 9);
    int32_t out[9];
    h5reader_selection *even = h5reader_select_strided(0, 9, 2);
    assert_ok(h5reader_read_selection(dataset, even, H5READER_INT32, out, sizeof out));
    assert_that(out[4] == sample_value(4), "element 8 is %d", out[4]);
    assert_fails(read_all(dataset, H5READER_INT32, out, sizeof out), H5READER_ERROR_NOT_FOUND,
                 "gone.h5");
    h5reader_selection_free(even);
    h5reader_close_dataset(dataset);
}

static void a_series_that_another_outlasts_is_missing_from_its_gap_on(const char *backend) {
    assert_ok(read_view(backend, "", "series", 0, 6));
    assert_ok(read_view(backend, "", "series", 12, 14));
    assert_fails(read_view(backend, "", "series", 0, 8), H5READER_ERROR_NOT_FOUND, "B1.h5");
    assert_fails(read_view(backend, "", "series", 10, 11), H5READER_ERROR_NOT_FOUND, "B1.h5");
    int32_t out[14];
    h5reader_dataset *filled = open_view(backend, "missing_sources=fill", "series");
    assert_ok(read_all(filled, H5READER_INT32, out, sizeof out));
    assert_that(out[6] == 0 && out[13] == sample_value(13), "got %d and %d", out[6], out[13]);
    h5reader_close_dataset(filled);
}

static void an_empty_slice_maps_nothing(const char *backend) {
    assert_ok(read_view(backend, "", "empty_slices", 0, PART));
}

static void more_sources_than_descriptors_are_read(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, usual.rlim_max}),
                     0);
    h5reader_dataset *datasets[] = {open_view("collective", "", "stacked"),
                                    open_view("serial", "", "dealt")};
    for (size_t i = 0; i < 4; i++) {
        assert_ok(sample_read(datasets[i % 2], (uint64_t)test_rank(), SIZE));
    }
    h5reader_close_dataset(datasets[0]);
    h5reader_close_dataset(datasets[1]);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

static uint64_t open_parts(void) {
    uint64_t count = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    assert_that(descriptors != NULL, "cannot list the descriptors");
    for (const struct dirent *entry = NULL; (entry = readdir(descriptors)) != NULL;) {
        char target[4096] = "";
        count += readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, "/part-") != NULL;
    }
    closedir(descriptors);
    return count;
}

static void a_source_is_opened_only_by_a_rank_that_reads_it(void **state) {
    (void)state;
    h5reader_dataset *stacked = open_view("collective", "aggregators=1", "stacked");
    assert_int_equal(open_parts(), 0);
    assert_ok(sample_read(stacked, 3 * PART + 1, 6 * PART));
    assert_int_equal(test_sum(open_parts()), 3);
    h5reader_close_dataset(stacked);
    assert_int_equal(open_parts(), 0);

    /* Rank 0 alone measures the sources of unlimited mappings. */
    h5reader_dataset *dealt = open_view("collective", "aggregators=1", "dealt");
    assert_made(dealt);
    h5reader_statistics statistics = test_statistics(h5reader_dataset_file(dealt));
    assert_true(test_rank() == 0 || statistics.metadata_requests == 0);
    assert_ok(sample_read_comb(dealt, 5, 2, PART_COUNT, SIZE));
    assert_int_equal(test_sum(open_parts()), 2);
    h5reader_close_dataset(dealt);
}

static void a_projection_of_very_many_runs_is_read_in_parts(void **state) {
    (void)state;
    h5reader_dataset *dataset = open_view("collective", "", "long");
    assert_ok(sample_read(dataset, 0, test_rank() == 0 ? LONG_SIZE : 1));
    const h5reader_range uneven[] = {{1, 200000}, {200005, LONG_SIZE}};
    assert_ok(sample_read_ranges(dataset, uneven, is_last_rank() ? 2 : 0));
    h5reader_close_dataset(dataset);
}

static void a_plan_counts_the_requests_to_the_sources(void **state) {
    (void)state;
    h5reader_dataset *stacked = open_view("serial", "", "stacked");
    h5reader_selection *halves[] = {h5reader_select_strided(0, 4 * PART, 2),
                                    h5reader_select_strided(1, 4 * PART, 2)};
    h5reader_plan *plan =
        h5reader_plan_job(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                          .options = "backend=collective,aggregators=1",
                                          .rank_count = 2,
                                          .datasets = &stacked,
                                          .dataset_count = 1,
                                          .selections = (const h5reader_selection *const *)halves});
    assert_made(plan);
    assert_between(plan->total->requests, 4, 4);
    assert_between(plan->total->bytes_read, 4 * PART * sizeof(int32_t), 4 * PART * sizeof(int32_t));
    h5reader_plan_free(plan);
    h5reader_selection_free(halves[0]);
    h5reader_selection_free(halves[1]);
    h5reader_close_dataset(stacked);
}

static void compounds_and_strings_come_from_their_sources(const char *backend) {
    record records[4];
    h5reader_dataset *dataset = open_view(backend, "", "records");
    assert_ok(read_all(dataset, H5READER_NATIVE, records, sizeof records));
    for (int i = 0; i < 4; i++) {
        assert_that(records[i].flag == i && records[i].weight == (i < 2 ? 0.5 : 1.5), "record %d",
                    i);
    }
    h5reader_close_dataset(dataset);

    static const char *const expected[] = {"none", "one", "none", "three"};
    char *strings[4];
    h5reader_file *file = test_open(scratch_path("views.h5"), "backend=%s", backend);
    assert_ok(h5reader_read_attribute(file, "strings", NULL, H5READER_STRING, (void *)strings,
                                      sizeof strings));
    for (size_t i = 0; i < 4; i++) {
        assert_that(strcmp(strings[i], expected[i]) == 0, "string %zu is '%s'", i, strings[i]);
    }
    h5reader_free_strings(strings, 4);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(each_folder_of_the_prefix_may_start_at_the_origin),
        quietly_on_every_backend(a_damaged_source_is_not_a_missing_one),
        quietly_on_every_backend(a_circle_of_unlimited_mappings_does_not_open),
        quietly_on_every_backend(a_source_that_is_mapped_whole_may_have_lost_rows),
        quietly_on_every_backend(only_the_elements_of_a_missing_source_fail),
        quietly_on_every_backend(a_series_that_another_outlasts_is_missing_from_its_gap_on),
        quietly_on_every_backend(an_empty_slice_maps_nothing),
        quietly_on_every_backend(compounds_and_strings_come_from_their_sources),
        cmocka_unit_test(a_plan_counts_the_requests_to_the_sources),
        cmocka_unit_test(more_sources_than_descriptors_are_read),
        cmocka_unit_test(a_source_is_opened_only_by_a_rank_that_reads_it),
        cmocka_unit_test(a_projection_of_very_many_runs_is_read_in_parts),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
