/* Ways of storing a dataset where HDF5's own answers about addresses mislead. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 24, FILL = 7, UNKNOWN_FILTER = 32999 };

static hid_t create_latest_file(const char *path, hsize_t user_block) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    assert_hdf5(H5Pset_userblock(creation, user_block));
    assert_hdf5(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return file;
}

/* Closes `creation`. */
static void write_column(hid_t file, const char *name, hid_t creation, const int32_t *values) {
    write_dataset(file, name, H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
}

static hid_t with_fill(hid_t creation) {
    assert_hdf5(H5Pset_fill_value(creation, H5T_NATIVE_INT32, &(int32_t){FILL}));
    return creation;
}

static void write_growing_matrix(hid_t file, const int32_t *values) {
    hid_t space = H5Screate_simple(2, (hsize_t[]){4, 6}, (hsize_t[]){4, H5S_UNLIMITED});
    hid_t creation = chunked_layout(2, (hsize_t[]){2, 2}, 0);
    hid_t dataset =
        H5Dcreate2(file, "growing", H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_hdf5(H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    H5Dclose(dataset);
    H5Pclose(creation);
    H5Sclose(space);
}

static void write_virtual(hid_t file, const char *name, const char *source_file,
                          const char *source) {
    hid_t creation = with_fill(H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = H5Screate_simple(1, (hsize_t[]){SIZE}, NULL);
    assert_hdf5(H5Pset_virtual(creation, space, source_file, source, space));
    H5Sclose(space);
    write_column(file, name, creation, NULL);
}

static void write_external(hid_t file, const char *name, const int32_t *values) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_external(creation, scratch_path("%s.raw", name), 0, SIZE * sizeof *values));
    write_column(file, name, creation, values);
}

static void write_unwritten(hid_t file, const int32_t *values) {
    write_column(file, "unwritten", with_fill(H5Pcreate(H5P_DATASET_CREATE)), NULL);
    write_column(file, "no_chunks", with_fill(chunked_layout(1, (hsize_t[]){5}, WITH_GZIP)), NULL);

    hid_t creation = chunked_layout(1, (hsize_t[]){SIZE}, 0);
    assert_hdf5(H5Pset_filter(creation, UNKNOWN_FILTER, H5Z_FLAG_OPTIONAL, 0, NULL));
    write_column(file, "plugin", H5Pcopy(creation), NULL);
    write_raw_chunk(file, "plugin", 0, 0, values, 10);
    write_column(file, "skipped_plugin", creation, values);
}

/* HDF5 leaves the caller's buffer untouched for these. */
static void write_unfilled(hid_t file) {
    hid_t creation = chunked_layout(1, (hsize_t[]){5}, 0);
    assert_hdf5(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    write_column(file, "never_filled", creation, NULL);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    write_column(file, "never_filled_contiguous", creation, NULL);
    creation = chunked_layout(1, (hsize_t[]){5}, 0);
    assert_hdf5(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    assert_hdf5(H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    write_column(file, "never_filled_slow", creation, NULL);
}

static void write_storage(const char *path) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_latest_file(scratch_path("other.h5"), 512);
    write_column(file, "x", H5Pcreate(H5P_DATASET_CREATE), values);
    write_column(file, "chunks", chunked_layout(1, (hsize_t[]){5}, WITH_GZIP), values);
    close_file(file);

    file = create_latest_file(path, 1024);
    write_unwritten(file, values);
    write_unfilled(file);
    write_growing_matrix(file, values);
    write_column(file, "plain", H5Pcreate(H5P_DATASET_CREATE), values);
    write_column(file, "chunks", chunked_layout(1, (hsize_t[]){5}, WITH_GZIP), values);
    hid_t compact = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(compact, H5D_COMPACT);
    write_column(file, "compact", compact, values);
    write_external(file, "external", values);
    write_external(file, "lost", values);
    write_external(file, "short", values);
    write_virtual(file, "virtual", "other.h5", "chunks");
    write_virtual(file, "no_source_file", "gone.h5", "x");
    write_virtual(file, "no_source_dataset", "other.h5", "gone");
    assert_hdf5(H5Lcreate_soft("/chunks", file, "soft", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_external("other.h5", "x", file, "far", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_external("other.h5", "/", file, "far_group", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
    assert_int_equal(unlink(scratch_path("lost.raw")), 0);
    assert_int_equal(truncate(scratch_path("short.raw"), 10), 0);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("storage.h5", write_storage);
    return 0;
}

static h5reader_status read_stored(const char *options, const char *name, int32_t out[SIZE]) {
    h5reader_file *file = test_open(scratch_path("storage.h5"), "backend=%s", options);
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    h5reader_status status = read_all(dataset, H5READER_INT32, out, SIZE * sizeof *out);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return status;
}

static void check_stored(const char *options, const char *name, bool written) {
    int32_t out[SIZE];
    assert_ok(read_stored(options, name, out));
    for (size_t i = 0; i < SIZE; i++) {
        assert_that(out[i] == (written ? sample_value(i) : FILL), "%s[%zu] is %d", name, i, out[i]);
    }
}

static void data_lies_behind_a_user_block(const char *backend) {
    check_stored(backend, "plain", true);
    check_stored(backend, "chunks", true);
}

static void unallocated_storage_behind_a_user_block_is_fill(const char *backend) {
    check_stored(backend, "unwritten", false);
    check_stored(backend, "no_chunks", false);
}

static void storage_that_is_never_filled_reads_as_zeros(const char *backend) {
    static const char *const names[] = {"never_filled", "never_filled_contiguous",
                                        "never_filled_slow"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int32_t out[SIZE];
        memset(out, 0xA5, sizeof out);
        assert_ok(read_stored(backend, names[i], out));
        assert_that(memcmp(out, (int32_t[SIZE]){0}, sizeof out) == 0, "%s is not zero", names[i]);
    }
}

static void chunks_are_found_when_a_later_axis_is_unlimited(const char *backend) {
    check_stored(backend, "growing", true);
}

static void links_lead_to_the_addresses_of_their_own_file(const char *backend) {
    check_stored(backend, "soft", true);
    check_stored(backend, "far", true);
    check_stored(backend, "far_group/chunks", true);
}

static void compact_external_and_virtual_storage_read_right(const char *backend) {
    check_stored(backend, "compact", true);
    check_stored(backend, "external", true);
    check_stored(backend, "virtual", true);
}

static void a_missing_virtual_source_is_an_error_unless_fill_is_asked_for(const char *backend) {
    static const char *const names[] = {"no_source_file", "no_source_dataset"};
    char options[64];
    snprintf(options, sizeof options, "%s,missing_sources=fill", backend);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int32_t out[SIZE];
        assert_fails(read_stored(backend, names[i], out), H5READER_ERROR_NOT_FOUND, "gone");
        check_stored(options, names[i], false);
    }
}

static void a_lost_or_short_external_file_is_an_error(const char *backend) {
    int32_t out[SIZE];
    assert_that(read_stored(backend, "lost", out) != H5READER_OK, "a lost file was read");
    assert_message_has("lost");
    assert_fails(read_stored(backend, "short", out), H5READER_ERROR_IO, "short.raw");
}

static void a_missing_plugin_is_named(const char *backend) {
    int32_t out[SIZE];
    assert_fails(read_stored(backend, "plugin", out), H5READER_ERROR_UNSUPPORTED, "32999");
    assert_message_has("HDF5_PLUGIN_PATH");
}

static void a_plugin_that_no_chunk_used_is_not_needed(const char *backend) {
    check_stored(backend, "skipped_plugin", true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(data_lies_behind_a_user_block),
        quietly_on_every_backend(unallocated_storage_behind_a_user_block_is_fill),
        quietly_on_every_backend(storage_that_is_never_filled_reads_as_zeros),
        quietly_on_every_backend(chunks_are_found_when_a_later_axis_is_unlimited),
        quietly_on_every_backend(links_lead_to_the_addresses_of_their_own_file),
        quietly_on_every_backend(compact_external_and_virtual_storage_read_right),
        quietly_on_every_backend(a_missing_virtual_source_is_an_error_unless_fill_is_asked_for),
        quietly_on_every_backend(a_lost_or_short_external_file_is_an_error),
        quietly_on_every_backend(a_missing_plugin_is_named),
        quietly_on_every_backend(a_plugin_that_no_chunk_used_is_not_needed),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
