/* The library's own walk of a chunk B-tree finds what HDF5 finds, on generated datasets. */
#include "backends/handles.h"
#include "hdf5/reading.h"
#include "sample.h"

enum { MOST_AXES = 3, MOST_CHUNKS = 1500 };

static hid_t create_varied_file(test_random *random, const char *path) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(creation, 1024 * random_below(random, 2));
    H5Pset_istore_k(creation, random_below(random, 2) ? 32 : 4);
    H5Pset_libver_bounds(access, random_below(random, 2) ? H5F_LIBVER_V18 : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return file;
}

/* Writes a few boxes in any order, so that some chunks are missing; then perhaps shrinks it. */
static void write_varied(test_random *random, const char *path) {
    static const hsize_t longest[] = {0, 1400, 36, 11};
    int axes = 1 + (int)random_below(random, MOST_AXES);
    hsize_t shape[MOST_AXES];
    hsize_t chunk[MOST_AXES];
    for (int k = 0; k < axes; k++) {
        chunk[k] = 1 + random_below(random, 3);
        shape[k] = chunk[k] * longest[axes] - random_below(random, chunk[k]);
    }
    hid_t file = create_varied_file(random, path);
    hid_t creation = chunked_layout(axes, chunk, random_below(random, 2) ? WITH_CHECKSUM : 0);
    H5Pset_obj_track_times(creation, random_below(random, 2));
    H5Pset_attr_creation_order(creation, random_below(random, 2) ? H5P_CRT_ORDER_TRACKED : 0);
    H5Pset_attr_phase_change(creation, 8 + (unsigned)random_below(random, 2), 6);
    write_dataset(file, "x", H5T_NATIVE_INT32, axes, shape, creation, NULL);
    hid_t dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    int32_t *values = sample_values((size_t)H5Sget_simple_extent_npoints(space));
    for (int turn = 0; turn < 4; turn++) {
        hsize_t start[MOST_AXES];
        hsize_t count[MOST_AXES];
        for (int k = 0; k < axes; k++) {
            start[k] = random_below(random, shape[k] / 2);
            count[k] = shape[k] / 3 + random_below(random, shape[k] / 6);
        }
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
        assert_hdf5(H5Dwrite(dataset, H5T_NATIVE_INT32, space, space, H5P_DEFAULT, values));
    }
    shape[axes - 1] -= random_below(random, 2) * (shape[axes - 1] / 3);
    assert_hdf5(H5Dset_extent(dataset, shape));
    free(values);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Pclose(creation);
    close_file(file);
}

static void the_tree_gives_every_stored_chunk_as_hdf5_does(void **state) {
    (void)state;
    static chunk_location walked[MOST_CHUNKS];
    const char *path = scratch_path("varied.h5");
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(30);
         seed++) {
        test_context("seed %llu", (unsigned long long)seed);
        write_varied(&(test_random){seed}, path);
        h5reader_file *file = test_open(path, "backend=serial");
        h5reader_dataset *dataset = test_dataset(file, "x");
        stored_dataset *d = &dataset->stored;
        driver_scope scope;
        h5reader_lock_hdf5();
        scope_begin(&scope, &file->meter, file->hdf5.owner);
        assert_ok(stored_need_handle(d));
        assert_ok(chunk_tree_locate(d));
        assert_ok(scope_end(&scope, H5READER_OK));
        h5reader_unlock_hdf5();
        assert_that(d->tree.root != 0, "the tree was not found");
        for (uint64_t i = 0; i < d->geometry.unit_count; i++) {
            walked[i] = (chunk_location){.chunk = i};
        }
        assert_ok(chunk_tree_find(d, (leaf_readers){0}, walked, d->geometry.unit_count));
        for (uint64_t i = 0; i < d->geometry.unit_count; i++) {
            chunk_location by_hdf5 = {.chunk = i};
            assert_ok(locate_chunks(d, (leaf_readers){0}, &by_hdf5, 1));
            assert_int_equal(walked[i].offset, by_hdf5.offset);
            assert_int_equal(walked[i].bytes, by_hdf5.bytes);
            assert_int_equal(walked[i].skipped_filters, by_hdf5.skipped_filters);
        }
        h5reader_close_dataset(dataset);
        h5reader_close_file(file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_gives_every_stored_chunk_as_hdf5_does)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
