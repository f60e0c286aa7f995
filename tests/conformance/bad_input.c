/* Bad input gets a status and a message that names the cause, and nothing on the terminal. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_file_refused(const char *backend, const char *path, h5reader_status status,
                               const char *cause) {
    h5reader *reader = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_file(reader, path), status, path);
    assert_message_has(cause);

    h5reader_file *file = h5reader_open_file(reader, sample_path());
    assert_made(file);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void write_text(const char *path) {
    static const char text[] = "source,target\n1,2\n";
    write_bytes(path, 0, text, sizeof text - 1);
}

static void write_nothing(const char *path) {
    write_bytes(path, 0, "", 0);
}

static void write_truncated(const char *path) {
    write_sample(path);
    assert_that(truncate(path, 50000) == 0, "cannot truncate");
}

static void make_pipe(const char *path) {
    assert_that(mkfifo(path, S_IRUSR | S_IWUSR) == 0, "cannot make a pipe");
}

static void write_bad_links(const char *path) {
    hid_t file = create_file(path);
    assert_hdf5(H5Lcreate_soft("/gone", file, "soft", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_soft("/loop", file, "loop", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_external("gone.h5", "x", file, "external", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static int write_files(void **state) {
    scratch_file("text.csv", write_text);
    scratch_file("empty.h5", write_nothing);
    scratch_file("half.h5", write_truncated);
    scratch_file("fifo", make_pipe);
    scratch_file("links.h5", write_bad_links);
    return sample_setup(state);
}

static void a_missing_file(const char *backend) {
    check_file_refused(backend, scratch_path("absent.h5"), H5READER_ERROR_NOT_FOUND, "such file");
    check_file_refused(backend, scratch_path("100%%s%%n.h5"), H5READER_ERROR_NOT_FOUND, "%s%n");
}

static void a_file_that_is_not_hdf5(const char *backend) {
    check_file_refused(backend, scratch_path("text.csv"), H5READER_ERROR_FORMAT, "HDF5");
    check_file_refused(backend, scratch_path("empty.h5"), H5READER_ERROR_FORMAT, "HDF5");
}

static void a_folder_or_a_pipe_for_a_file(const char *backend) {
    check_file_refused(backend, scratch_path("."), H5READER_ERROR_FORMAT, "directory");
    check_file_refused(backend, scratch_path("fifo"), H5READER_ERROR_FORMAT, "pipe");
}

static void a_truncated_file(const char *backend) {
    check_file_refused(backend, scratch_path("half.h5"), H5READER_ERROR_IO, "truncated");
}

static void a_missing_object(const char *backend) {
    static const char *const names[] = {"absent", "group/absent", "absent/deeper", "gzip/deeper"};
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_refused(h5reader_open_dataset(file, names[i]), H5READER_ERROR_NOT_FOUND, names[i]);
        assert_message_has(sample_path());
        assert_refused(h5reader_list_group(file, names[i]), H5READER_ERROR_NOT_FOUND, names[i]);
        assert_refused(h5reader_open_attribute(file, names[i], "count"), H5READER_ERROR_NOT_FOUND,
                       names[i]);
    }
    assert_refused(h5reader_open_attribute(file, "group", "colour"), H5READER_ERROR_NOT_FOUND,
                   "colour");
    h5reader_close_file(file);
}

static void one_missing_dataset_among_several(const char *backend) {
    static const char *const names[] = {"contiguous", "absent", "gzip"};
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *datasets[COUNT_OF(names)];
    assert_fails(h5reader_open_datasets(file, names, COUNT_OF(names), datasets),
                 H5READER_ERROR_NOT_FOUND, "absent");
    assert_that(!datasets[0] && !datasets[1] && !datasets[2], "some datasets stay open");
    h5reader_close_file(file);
}

static void a_link_that_leads_nowhere(const char *backend) {
    static const char *const names[] = {"soft", "loop", "external"};
    h5reader_file *file = test_open(scratch_path("links.h5"), "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_refused(h5reader_open_dataset(file, names[i]), H5READER_ERROR_NOT_FOUND, names[i]);
        h5reader_object_kind kind = H5READER_OBJECT_DATASET;
        assert_ok(h5reader_find_object(file, names[i], &kind));
        assert_between(kind, H5READER_OBJECT_OTHER, H5READER_OBJECT_OTHER);
    }
    h5reader_listing *listing = h5reader_list_tree(file, "/");
    assert_made(listing);
    assert_between(listing->count, 3, 3);
    h5reader_listing_free(listing);
    h5reader_close_file(file);
}

static void the_wrong_kind_of_object(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    assert_refused(h5reader_open_dataset(file, "/"), H5READER_ERROR_TYPE, "group");
    assert_refused(h5reader_open_dataset(file, "group"), H5READER_ERROR_TYPE, "group");
    assert_refused(h5reader_list_group(file, "gzip"), H5READER_ERROR_TYPE, "gzip");
    h5reader_dataset *records = test_dataset(file, "records");
    h5reader_dataset *numbers = test_dataset(file, "gzip");
    assert_refused(h5reader_open_field(records, "colour"), H5READER_ERROR_NOT_FOUND, "colour");
    assert_refused(h5reader_open_field(numbers, "value"), H5READER_ERROR_TYPE, "gzip");
    h5reader_close_dataset(numbers);
    h5reader_close_dataset(records);
    h5reader_close_file(file);
}

/* Frees the selection. */
static void check_read_refused(const char *backend, const char *name, h5reader_read read,
                               h5reader_status status, const char *cause) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    read.dataset = test_dataset(file, name);
    assert_fails(h5reader_read_many(file, &read, 1), status, cause);
    assert_message_has(name);
    assert_message_has(sample_path());
    assert_between(test_statistics(file).requests, 0, 0);
    h5reader_selection_free((h5reader_selection *)read.selection);
    h5reader_close_dataset(read.dataset);
    h5reader_close_file(file);
}

static void check_out_of_bounds(const char *backend, const char *name,
                                h5reader_selection *selection, const char *cause) {
    int64_t out[SAMPLE_WIDTH];
    h5reader_read read = {NULL, selection, H5READER_NATIVE, out, sizeof out, 0};
    check_read_refused(backend, name, read, H5READER_ERROR_BOUNDS, cause);
}

static h5reader_selection *select_cell(uint64_t row, uint64_t column) {
    h5reader_selection *axes[] = {h5reader_select_indices(&row, 1),
                                  h5reader_select_indices(&column, 1)};
    h5reader_selection *cell = h5reader_select_product(axes, 2);
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
    return cell;
}

static void a_selection_out_of_bounds(const char *backend) {
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        check_out_of_bounds(backend, sample_columns[i],
                            h5reader_select_indices((uint64_t[]){3, 23456, 1}, 3), "23456");
    }
    check_out_of_bounds(backend, "gzip", h5reader_select_ranges(&(h5reader_range){19999, 20001}, 1),
                        "20000");
    check_out_of_bounds(backend, "gzip", h5reader_select_strided(0, 30001, 10000), "30000");
    check_out_of_bounds(backend, "matrix", select_cell(5, 234), "234");
    check_out_of_bounds(backend, "matrix", select_cell(123, 5), "123");
    check_out_of_bounds(backend, "gzip", select_cell(0, 0), "axes");
}

static void a_buffer_that_is_too_small(const char *backend) {
    int64_t out[10];
    const h5reader_read reads[] = {
        {NULL, h5reader_select_strided(0, 10, 1), H5READER_INT64, out, 79, 0},
        {NULL, h5reader_select_strided(0, 4, 1), H5READER_INT64, out, 79, 24},
        {NULL, h5reader_select_strided(0, 4, 1), H5READER_INT64, out, 0, 0},
    };
    check_read_refused(backend, "contiguous", reads[0], H5READER_ERROR_BUFFER, "80");
    check_read_refused(backend, "gzip", reads[1], H5READER_ERROR_BUFFER, "80");
    check_read_refused(backend, "virtual", reads[2], H5READER_ERROR_BUFFER, "32");
}

static void a_senseless_output(const char *backend) {
    int64_t out[10];
    const h5reader_read reads[] = {
        {NULL, h5reader_select_strided(0, 4, 1), H5READER_INT64, NULL, 80, 0},
        {NULL, h5reader_select_strided(0, 4, 1), H5READER_INT64, out, 80, 4},
        {NULL, h5reader_select_strided(0, 4, 1), (h5reader_type)77, out, 80, 0},
        {NULL, h5reader_select_strided(0, 4, 1), H5READER_INT64, out, SIZE_MAX, SIZE_MAX / 2},
    };
    check_read_refused(backend, "gzip", reads[0], H5READER_ERROR_BUFFER, "NULL");
    check_read_refused(backend, "gzip", reads[1], H5READER_ERROR_ARGUMENT, "stride");
    check_read_refused(backend, "gzip", reads[2], H5READER_ERROR_ARGUMENT, "77");
    check_read_refused(backend, "gzip", reads[3], H5READER_ERROR_LIMIT, "overflow");
}

static void check_wrong_type(const char *backend, const char *name, h5reader_type type,
                             const char *cause) {
    int64_t out[4];
    h5reader_read read = {NULL, h5reader_select_strided(0, 4, 1), type, out, sizeof out, 0};
    check_read_refused(backend, name, read, H5READER_ERROR_TYPE, cause);
}

static void the_wrong_kind_of_value(const char *backend) {
    check_wrong_type(backend, "strings", H5READER_INT64, "int64");
    check_wrong_type(backend, "fixed_strings", H5READER_FLOAT64, "float64");
    check_wrong_type(backend, "contiguous", H5READER_STRING, "int32");
    check_wrong_type(backend, "records", H5READER_FLOAT32, "compound");
}

static void a_dataset_of_another_file(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_file *other = test_open(scratch_path("links.h5"), "backend=%s", backend);
    int32_t out = 0;
    h5reader_selection *first = h5reader_select_strided(0, 1, 1);
    h5reader_read read = {test_dataset(file, "gzip"), first, H5READER_INT32, &out, sizeof out, 0};
    assert_fails(h5reader_read_many(other, &read, 1), H5READER_ERROR_ARGUMENT, "gzip");
    h5reader_selection_free(first);
    h5reader_close_dataset(read.dataset);
    h5reader_close_file(other);
    h5reader_close_file(file);
}

static void a_null_argument(const char *backend) {
    h5reader *reader = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_file(reader, NULL), H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    assert_refused(h5reader_open_dataset(file, NULL), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(h5reader_list_group(file, NULL), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(h5reader_open_attribute(file, NULL, "count"), H5READER_ERROR_ARGUMENT, "NULL");
    assert_fails(h5reader_find_object(file, "gzip", NULL), H5READER_ERROR_ARGUMENT, "NULL");
    assert_fails(h5reader_read_many(file, NULL, 1), H5READER_ERROR_ARGUMENT, "NULL");
    assert_fails(h5reader_open_datasets(file, NULL, 1, NULL), H5READER_ERROR_ARGUMENT, "NULL");
    assert_fails(h5reader_file_statistics(file, NULL, 8), H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void a_bad_option(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"max_gpa=1", "max_gap"},
        {"backend=agregating", "aggregating"},
        {"threads=0", "threads"},
        {"threads=-1", "-1"},
        {"buffer_size=lots", "lots"},
        {"buffer_size=99999999999999999999TiB", "buffer_size"},
        {"strict=maybe", "maybe"},
        {"grouping=best", "volume"},
        {"backend=serial,max_gap=", "max_gap"},
    };
    capture_begin();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(h5reader_create(cases[i][0]), H5READER_ERROR_OPTION, cases[i][1]);
        assert_refused(h5reader_create_mpi(MPI_COMM_WORLD, cases[i][0]), H5READER_ERROR_OPTION,
                       cases[i][1]);
    }
    capture_end_silent();
}

static void a_senseless_selection(void **state) {
    (void)state;
    const h5reader_range backwards[] = {{0, 4}, {91, 57}};
    assert_refused(h5reader_select_ranges(backwards, 2), H5READER_ERROR_ARGUMENT, "91");
    h5reader_selection *past_its_end = h5reader_select_strided(3, 2, 4);
    assert_made(past_its_end);
    assert_int_equal(h5reader_selection_size(past_its_end), 0);
    h5reader_selection_free(past_its_end);
    assert_refused(h5reader_select_strided(0, 10, 0), H5READER_ERROR_ARGUMENT, "step");
    assert_refused(h5reader_select_ranges(NULL, 1), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(h5reader_select_indices(NULL, 1), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(h5reader_select_product(NULL, 1), H5READER_ERROR_ARGUMENT, "axis");
}

static void a_selection_whose_size_overflows(void **state) {
    (void)state;
    const h5reader_range halves[] = {{0, 1ULL << 63U}, {0, 1ULL << 63U}};
    assert_refused(h5reader_select_ranges(halves, 2), H5READER_ERROR_LIMIT, NULL);

    h5reader_selection *axes[H5READER_MAX_AXES + 1];
    h5reader_selection *wide = h5reader_select_strided(0, 1ULL << 32U, 1);
    h5reader_selection *all = h5reader_select_all();
    assert_refused(h5reader_select_product((h5reader_selection *[]){wide, wide}, 2),
                   H5READER_ERROR_LIMIT, NULL);
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        axes[i] = all;
    }
    assert_refused(h5reader_select_product(axes, COUNT_OF(axes)), H5READER_ERROR_LIMIT, "32");
    h5reader_selection_free(all);
    h5reader_selection_free(wide);
}

static void nothing_stays_open_in_hdf5(void **state) {
    (void)state;
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP |
                                                       H5F_OBJ_ATTR),
                     0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(a_missing_file),
        quietly_on_every_backend(a_file_that_is_not_hdf5),
        quietly_on_every_backend(a_folder_or_a_pipe_for_a_file),
        quietly_on_every_backend(a_truncated_file),
        quietly_on_every_backend(a_missing_object),
        quietly_on_every_backend(one_missing_dataset_among_several),
        quietly_on_every_backend(a_link_that_leads_nowhere),
        quietly_on_every_backend(the_wrong_kind_of_object),
        quietly_on_every_backend(a_selection_out_of_bounds),
        quietly_on_every_backend(a_buffer_that_is_too_small),
        quietly_on_every_backend(a_senseless_output),
        quietly_on_every_backend(the_wrong_kind_of_value),
        quietly_on_every_backend(a_dataset_of_another_file),
        quietly_on_every_backend(a_null_argument),
        cmocka_unit_test(a_bad_option),
        cmocka_unit_test(a_senseless_selection),
        cmocka_unit_test(a_selection_whose_size_overflows),
        cmocka_unit_test(nothing_stays_open_in_hdf5),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
