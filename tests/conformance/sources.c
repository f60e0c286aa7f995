/* Values that come from other datasets and files, where HDF5 would make some up in silence. */
#include "sample.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 24, SHORT = 20, FRAMES = 2, SIDE = 600, FRAME = SIDE * SIDE };

/* Maps SIZE elements of the source, as a block. */
static void write_view(hid_t file, const char *name, hid_t type, const char *source_file,
                       const char *source) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, (hsize_t[]){SIZE}, NULL);
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0}, NULL, (hsize_t[]){1},
                                    (hsize_t[]){SIZE}));
    assert_hdf5(H5Pset_virtual(creation, space, source_file, source, space));
    write_dataset(file, name, type, 1, (hsize_t[]){SIZE}, creation, NULL);
    H5Sclose(space);
    H5Pclose(creation);
}

/* Each frame is one chunk, larger than the cache in which HDF5 1.x keeps them. */
static void write_frames(hid_t file, const int32_t *values) {
    const hsize_t shape[] = {FRAMES, SIDE, SIDE};
    hid_t creation = chunked_layout(3, (hsize_t[]){1, SIDE, SIDE}, WITH_CHECKSUM);
    write_dataset(file, "frames", H5T_NATIVE_INT32, 3, shape, creation, values);
    H5Pclose(creation);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(3, shape, NULL);
    assert_hdf5(H5Pset_virtual(creation, space, ".", "frames", space));
    write_dataset(file, "movie", H5T_NATIVE_INT32, 3, shape, creation, NULL);
    H5Sclose(space);
    H5Pclose(creation);
}

static void write_parts(const int32_t *values) {
    hid_t file = create_file(scratch_path("store/parts.h5"));
    write_vector(file, "short", H5T_NATIVE_INT32, SHORT, values);
    write_vector(file, "whole", H5T_NATIVE_INT32, SIZE, values);
    write_vector(file, "fraction", H5T_NATIVE_DOUBLE, SIZE, (double[SIZE]){1.5});
    write_vector(file, "enormous", H5T_NATIVE_DOUBLE, SIZE, (double[SIZE]){1e300});
    write_vector(file, "infinite", H5T_NATIVE_DOUBLE, SIZE, (double[SIZE]){-INFINITY, 0.1});
    write_view(file, "sound_view", H5T_NATIVE_INT32, ".", "whole");
    write_view(file, "broken_view", H5T_NATIVE_INT32, "gone.h5", "whole");
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_external(creation, scratch_path("cut.raw"), 0, SIZE * sizeof *values));
    write_dataset(file, "cut", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    assert_int_equal(truncate(scratch_path("cut.raw"), 10), 0);

    /* HDF5 stops at the first file of the name, and it finds this one first. */
    close_file(create_file(scratch_path("twin.h5")));
    assert_int_equal(symlink("parts.h5", scratch_path("store/twin.h5")), 0);
}

static void write_views(const char *link_path) {
    static const char *const parts[] = {"short",      "whole",       "fraction",
                                        "sound_view", "broken_view", "cut"};
    int32_t *values = sample_values((size_t)FRAMES * FRAME);
    assert_int_equal(mkdir(scratch_path("store"), S_IRWXU), 0);
    write_parts(values);
    hid_t file = create_file(scratch_path("store/views.h5"));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        write_view(file, parts[i], H5T_NATIVE_INT32, "parts.h5", parts[i]);
    }
    write_view(file, "enormous", H5T_NATIVE_FLOAT, "parts.h5", "enormous");
    write_view(file, "infinite", H5T_NATIVE_FLOAT, "parts.h5", "infinite");
    write_view(file, "shadowed", H5T_NATIVE_INT32, "twin.h5", "whole");
    write_view(file, "circle", H5T_NATIVE_INT32, ".", "circle");
    write_frames(file, values);
    assert_hdf5(H5Lcreate_external("parts.h5", "whole", file, "far", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
    assert_int_equal(symlink("store/views.h5", link_path), 0);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("link.h5", write_views);
    return 0;
}

static h5reader_dataset *open_in(const char *file_name, const char *backend, const char *options,
                                 const char *name) {
    h5reader_file *file =
        test_open(scratch_path("%s", file_name), "backend=%s,%s", backend, options);
    h5reader_dataset *dataset = test_dataset(file, name);
    h5reader_close_file(file);
    return dataset;
}

static h5reader_status read_in(const char *file_name, const char *backend, const char *options,
                               const char *name) {
    h5reader_dataset *dataset = open_in(file_name, backend, options, name);
    h5reader_status status = sample_read(dataset, 0, SIZE);
    h5reader_close_dataset(dataset);
    return status;
}

static h5reader_status read_view(const char *backend, const char *name) {
    return read_in("store/views.h5", backend, "", name);
}

static void sources_are_found_beside_the_target_of_a_symbolic_link(const char *backend) {
    assert_ok(read_in("link.h5", backend, "", "whole"));
    assert_ok(read_in("link.h5", backend, "", "far"));
}

static void the_first_file_of_a_sources_name_must_hold_it(const char *backend) {
    assert_ok(read_view(backend, "shadowed"));
    assert_fails(read_in("link.h5", backend, "", "shadowed"), H5READER_ERROR_NOT_FOUND, "twin.h5");
}

static void a_sources_own_sources_are_checked(const char *backend) {
    assert_ok(read_view(backend, "sound_view"));
    assert_fails(read_view(backend, "broken_view"), H5READER_ERROR_NOT_FOUND, "gone.h5");
    assert_fails(read_view(backend, "cut"), H5READER_ERROR_IO, "cut.raw");
    assert_fails(read_view(backend, "circle"), H5READER_ERROR_LIMIT, "circle");
}

static void a_short_source_reads_only_as_far_as_it_goes(const char *backend) {
    static const char *const options[] = {"missing_sources=error", "missing_sources=fill"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        h5reader_dataset *dataset = open_in("store/views.h5", backend, options[i], "short");
        assert_ok(sample_read(dataset, 0, SHORT));
        assert_fails(sample_read(dataset, SHORT, SHORT + 1), H5READER_ERROR_FORMAT, "has 20");
        h5reader_close_dataset(dataset);
    }
}

static void a_source_of_another_type_converts_only_if_it_fits(const char *backend) {
    assert_fails(read_view(backend, "fraction"), H5READER_ERROR_CONVERSION, "int32");
    assert_fails(read_view(backend, "enormous"), H5READER_ERROR_CONVERSION, "float32");
    float out[SIZE];
    h5reader_dataset *dataset = open_in("store/views.h5", backend, "", "infinite");
    assert_ok(read_all(dataset, H5READER_FLOAT32, out, sizeof out));
    assert_that(out[0] == -INFINITY && out[1] == 0.1F, "%g, %g", (double)out[0], (double)out[1]);
    h5reader_close_dataset(dataset);
}

static void a_large_source_chunk_is_not_decoded_for_every_block(const char *backend) {
    h5reader_file *file = test_open(scratch_path("store/views.h5"), "backend=%s", backend);
    h5reader_dataset *movie = test_dataset(file, "movie");
    int32_t *out = test_allocate((size_t)FRAMES * FRAME, sizeof *out);
    assert_ok(read_all(movie, H5READER_INT32, out, sizeof *out * FRAMES * FRAME));
    for (uint64_t i = 0; i < (uint64_t)FRAMES * FRAME; i++) {
        assert_that(out[i] == sample_value(i), "element %zu is %d", (size_t)i, out[i]);
    }
    assert_between(test_statistics(file).requests, 0, FRAMES);
    free(out);
    h5reader_close_dataset(movie);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(sources_are_found_beside_the_target_of_a_symbolic_link),
        quietly_on_every_backend(the_first_file_of_a_sources_name_must_hold_it),
        quietly_on_every_backend(a_sources_own_sources_are_checked),
        quietly_on_every_backend(a_short_source_reads_only_as_far_as_it_goes),
        quietly_on_every_backend(a_source_of_another_type_converts_only_if_it_fits),
        quietly_on_every_backend(a_large_source_chunk_is_not_decoded_for_every_block),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
