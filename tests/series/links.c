/* Values that a step reaches through links, or that lie in other files. */
#include "fixtures.h"

#include <h5reader/layer.h>
#include <stdio.h>

static void write_elsewhere(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "far/deep", "mass", 3);
    close_file(file);
}

static void link_hard(hid_t file, const char *target, const char *name) {
    assert_hdf5(H5Lcreate_hard(file, target, file, name, H5P_DEFAULT, H5P_DEFAULT));
}

static void link_soft(hid_t file, const char *target, const char *name) {
    assert_hdf5(H5Lcreate_soft(target, file, name, H5P_DEFAULT, H5P_DEFAULT));
}

static void write_links(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "Step#0/first/deep", "mass", 1);
    write_number(file, "shared/deep", "mass", 2);
    link_hard(file, "Step#0/first", "Step#0/second");
    link_soft(file, "/shared", "Step#0/soft");
    link_soft(file, "/Step#0/first", "shared/onward");
    assert_hdf5(H5Lcreate_external(scratch_path("elsewhere.h5"), "far", file, "Step#0/external",
                                   H5P_DEFAULT, H5P_DEFAULT));
    link_soft(file, "/", "Step#0/root");
    link_hard(file, "Step#0", "Step#0/first/up");
    link_hard(file, "Step#0", "Step#0/first/back");
    close_file(file);
}

static void links_are_followed_and_loops_are_not(void **state) {
    (void)state;
    scratch_file("elsewhere.h5", write_elsewhere);
    h5reader_series *series = test_series(scratch_file("links.h5", write_links), NULL);
    assert_true(number_at(series, 0, "first/deep", "mass") == 1);
    assert_true(number_at(series, 0, "second/deep", "mass") == 1);
    assert_true(number_at(series, 0, "soft/deep", "mass") == 2);
    assert_true(number_at(series, 0, "soft/onward/deep", "mass") == 1);
    assert_true(number_at(series, 0, "external/deep", "mass") == 3);
    assert_fails(status_at(series, 0, "root/shared/deep", "mass"), H5READER_ERROR_NOT_FOUND, "");
    assert_fails(status_at(series, 0, "first/up/first/deep", "mass"), H5READER_ERROR_NOT_FOUND, "");
    h5reader_close_series(series);
}

static void write_doubling_paths(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "Step#0");
    char group[32] = "Step#0";
    for (int level = 0; level < 11; level++) {
        char links[2][64];
        snprintf(links[0], sizeof links[0], "%s/left%d", group, level);
        snprintf(links[1], sizeof links[1], "%s/right%d", group, level);
        snprintf(group, sizeof group, "level%d", level);
        write_group(file, group);
        link_hard(file, group, links[0]);
        link_hard(file, group, links[1]);
    }
    close_file(file);
}

static void paths_that_keep_doubling_are_refused(void **state) {
    (void)state;
    if (test_rank_count() == 1) { /* only rank 0 would work */
        assert_refused(try_series(scratch_file("doubling.h5", write_doubling_paths), NULL),
                       H5READER_ERROR_LIMIT, "links to groups");
    }
}

static void write_virtual(hid_t file, const char *name, const char *source) {
    hid_t space = H5Screate_simple(1, (hsize_t[]){1}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_virtual(creation, space, source, "values", space));
    write_dataset(file, name, H5T_NATIVE_INT, 1, (hsize_t[]){1}, creation, NULL);
    H5Pclose(creation);
    H5Sclose(space);
}

static void write_broken_sources(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "Step#0", "TIME", 5);
    write_virtual(file, "Step#0/lost", "absent.h5");
    write_bytes(scratch_path("text.h5"), 0, "not HDF5", 8);
    write_virtual(file, "Step#0/spoilt", scratch_path("text.h5"));
    close_file(file);
}

static void a_broken_virtual_dataset_troubles_only_those_who_ask(void **state) {
    (void)state;
    const char *path = scratch_file("broken.h5", write_broken_sources);
    h5reader_fail(H5READER_ERROR_BUFFER, "the program's own");
    h5reader_series *series = test_series(path, NULL);
    assert_true(number_at(series, 0, ".", "TIME") == 5);
    assert_fails(h5reader_last_status(), H5READER_ERROR_BUFFER, "the program's own");
    assert_fails(status_at(series, 0, "lost", NULL), H5READER_ERROR_NOT_FOUND, "absent.h5");
    assert_int_not_equal(status_at(series, 0, "spoilt", NULL), H5READER_OK);
    assert_message_has("text.h5");
    h5reader_close_series(series);
    assert_refused(try_series(path, OPTIONS(.time_name = "lost")), H5READER_ERROR_NOT_FOUND,
                   "absent.h5");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_are_followed_and_loops_are_not),
        cmocka_unit_test(paths_that_keep_doubling_are_refused),
        cmocka_unit_test(a_broken_virtual_dataset_troubles_only_those_who_ask),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
