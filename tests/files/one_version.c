/* All ranks read one version of a file or get an error, when it is replaced, copied or spelt in
 * several ways. */
#include "sample.h"

#include <h5reader/source.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 100 };

/* Every version has the same size. "a" holds its number, and "b" the negative of that. */
static void write_version(const char *path, int32_t version, bool b_first, size_t padding) {
    hid_t file = create_file(path);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (padding > 0) {
        char *zeros = test_allocate(padding, 1);
        write_dataset(file, "padding", H5T_NATIVE_CHAR, 1, (hsize_t[]){padding}, creation, zeros);
        free(zeros);
    }
    for (int turn = 0; turn < 2; turn++) {
        bool is_b = (turn == 0) == b_first;
        int32_t values[SIZE];
        for (size_t i = 0; i < SIZE; i++) {
            values[i] = is_b ? -version : version;
        }
        write_dataset(file, is_b ? "b" : "a", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation,
                      values);
    }
    H5Pclose(creation);
    close_file(file);
}

/* The version that all ranks read, or 0 after an error. Closes the file. */
static int32_t version_in(h5reader_file *file) {
    int32_t values[SIZE] = {0};
    h5reader_dataset *a = h5reader_open_dataset(file, "a");
    if (read_all(a, H5READER_INT32, values, sizeof values) != H5READER_OK) {
        values[0] = 0;
    }
    h5reader_close_dataset(a);
    h5reader_close_file(file);
    assert_that(values[0] >= 0, "these are the other dataset's values");
    assert_int_equal(test_max((uint64_t)values[0]), values[0]);
    return values[0];
}

static atomic_bool is_replacing;

static void *keep_replacing(void *paths) {
    const char **path = paths;
    for (size_t turn = 0; is_replacing; turn++) {
        assert_true(link(path[turn % 3], path[3]) == 0 && rename(path[3], path[4]) == 0);
        usleep(1000);
    }
    return NULL;
}

static void write_link(const char *path) {
    hid_t file = create_file(path);
    assert_hdf5(H5Lcreate_external("t.h5", "a", file, "a", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static void a_file_replaced_while_ranks_open_it_is_one_version_or_an_error(const char *backend) {
    const char *paths[] = {scratch_path("1.h5"), scratch_path("2.h5"), scratch_path("3.h5"),
                           scratch_path("next.h5"), scratch_path("t.h5")};
    const char *linking = scratch_file("linking.h5", write_link);
    pthread_t replacer = 0;
    if (test_rank() == 0) {
        for (int32_t i = 0; i < 3; i++) {
            write_version(paths[i], i + 1, i == 1, 0);
        }
        unlink(paths[4]);
        assert_int_equal(link(paths[2], paths[4]), 0);
        is_replacing = true;
        assert_int_equal(pthread_create(&replacer, NULL, keep_replacing, (void *)paths), 0);
    }
    test_barrier();
    for (int eager = 0; eager < 2; eager++) {
        h5reader *reader =
            test_reader("backend=%s,aggregators=4,collective_transfer=%d", backend, !eager);
        for (int i = 0; i < 8; i++) {
            if (version_in(h5reader_open_file(reader, i % 4 == 0 ? linking : paths[4])) == 0) {
                assert_true(h5reader_last_status() == H5READER_ERROR_CHANGED ||
                            h5reader_last_status() == H5READER_ERROR_MISMATCH);
            }
        }
        h5reader_destroy(reader);
    }
    is_replacing = false;
    assert_true(test_rank() != 0 || pthread_join(replacer, NULL) == 0);
}

static void a_rank_that_first_reads_after_the_file_is_gone_reads_it(const char *backend) {
    const char *path = scratch_path("gone.h5");
    for (int is_replaced = 0; is_replaced < 2; is_replaced++) {
        if (test_rank() == 0) {
            write_version(path, 1, false, 0);
        }
        test_barrier();
        h5reader_file *file = test_open(path, "backend=%s,aggregators=4", backend);
        assert_true(test_rank() != 0 || unlink(path) == 0);
        if (test_rank() == 0 && is_replaced) {
            write_version(path, 2, true, 0);
        }
        test_barrier();
        assert_int_equal(version_in(file), 1);
    }
}

/* Each pair of ranks, which is a node, stands in its own folder and opens "t.h5" there. */
static int32_t version_of_copies(const char *backend, int32_t last_version, bool last_b_first,
                                 size_t padding) {
    const char *folder = scratch_path("node%d", test_rank() / 2);
    bool is_last = test_rank() / 2 == (test_rank_count() - 1) / 2;
    mkdir(folder, S_IRWXU);
    assert_int_equal(chdir(folder), 0);
    if (test_rank() % 2 == 0) {
        write_version("t.h5", is_last ? last_version : 1, is_last && last_b_first, padding);
    }
    test_barrier();
    h5reader *reader = test_reader("backend=%s,aggregators=4", backend);
    int32_t version = version_in(h5reader_open_file(reader, "t.h5"));
    h5reader_destroy(reader);
    assert_int_equal(chdir("/"), 0);
    return version;
}

static void a_copy_on_each_node_reads_unless_it_differs(const char *backend) {
    assert_int_equal(version_of_copies(backend, 1, false, 0), 1);
    assert_int_equal(version_of_copies(backend, 2, false, 0), 0);
    assert_fails(h5reader_last_status(), H5READER_ERROR_MISMATCH, "different files");
    /* Here the second dataset's header lies where no sample falls. */
    assert_int_equal(version_of_copies(backend, 1, true, 1 << 20), 0);
    assert_fails(h5reader_last_status(), H5READER_ERROR_MISMATCH, "different files");
}

enum { PADDING = 1 << 20, COLUMN = 2000 };

/* The copies differ only in "column" and "checked", which hold the node's number, and lie between
 * the samples. */
static void write_own_copy(const char *path, int32_t node) {
    hid_t file = create_file(path);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t chunked = chunked_layout(1, &(hsize_t){COLUMN / 4}, WITH_CHECKSUM);
    H5Pset_obj_track_times(creation, false);
    H5Pset_obj_track_times(chunked, false);
    char *zeros = test_allocate(PADDING, 4);
    int32_t values[COLUMN];
    for (size_t i = 0; i < COLUMN; i++) {
        values[i] = node;
    }
    write_dataset(file, "before", H5T_NATIVE_CHAR, 1, &(hsize_t){16384}, creation, zeros);
    write_dataset(file, "column", H5T_NATIVE_INT32, 1, &(hsize_t){COLUMN}, creation, values);
    write_dataset(file, "checked", H5T_NATIVE_INT32, 1, &(hsize_t){COLUMN}, chunked, values);
    write_dataset(file, "after", H5T_NATIVE_INT32, 1, &(hsize_t){PADDING}, creation, zeros);
    free(zeros);
    H5Pclose(chunked);
    H5Pclose(creation);
    close_file(file);
}

/* Its link and its mapping lead to "own.h5" in the working directory. */
static void write_leading_file(const char *path) {
    hid_t file = create_file(path);
    assert_hdf5(H5Lcreate_external("own.h5", "column", file, "linked", H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = H5Screate_simple(1, &(hsize_t){COLUMN}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_virtual(creation, space, "own.h5", "column", space));
    write_dataset(file, "virtual", H5T_NATIVE_INT32, 1, &(hsize_t){COLUMN}, creation, NULL);
    H5Pclose(creation);
    H5Sclose(space);
    close_file(file);
}

/* Through the file, and through a view in a collective batch. */
static void expect_own_bytes(h5reader_file *file, const char *name, int32_t node) {
    h5reader_file *view = h5reader_open_view(file, "/");
    h5reader_selection *all = h5reader_select_all();
    h5reader_file *homes[] = {file, view};
    for (size_t home = 0; home < COUNT_OF(homes); home++) {
        int32_t values[COLUMN] = {0};
        h5reader_read read = {
            test_dataset(homes[home], name), all, H5READER_INT32, values, sizeof values, 0};
        assert_ok(h5reader_read_many(file, &read, 1));
        for (size_t i = 0; i < COLUMN; i++) {
            assert_that(values[i] == node, "%s has node %d's values on node %d", name, values[i],
                        node);
        }
        h5reader_close_dataset(read.dataset);
    }
    h5reader_selection_free(all);
    h5reader_close_file(view);
}

static void copies_that_differ_between_the_samples_give_each_node_its_own(const char *backend) {
    int32_t node = 1 + test_rank() / 2;
    const char *leading = scratch_file("leading.h5", write_leading_file);
    const char *folder = scratch_path("own%d", node);
    mkdir(folder, S_IRWXU);
    assert_int_equal(chdir(folder), 0);
    if (test_rank() % 2 == 0) {
        write_own_copy("own.h5", node);
    }
    test_barrier();
    h5reader_file *file = test_open("own.h5", "backend=%s,aggregators=1", backend);
    expect_own_bytes(file, "column", node);
    expect_own_bytes(file, "checked", node);
    h5reader_close_file(file);
    file = test_open(leading, "backend=%s,aggregators=1", backend);
    expect_own_bytes(file, "linked", node);
    expect_own_bytes(file, "virtual", node);
    h5reader_close_file(file);
    assert_int_equal(chdir("/"), 0);
}

static void ranks_may_spell_one_path_differently_but_not_name_two(const char *backend) {
    const char *spellings[] = {"spelt.h5", "./spelt.h5", scratch_path("spelt.h5"), "alias.h5"};
    assert_int_equal(chdir(scratch_path(".")), 0);
    if (test_rank() == 0) {
        write_version("spelt.h5", 1, false, 0);
        write_version("another.h5", 1, false, 0);
        unlink("alias.h5");
        assert_int_equal(symlink("spelt.h5", "alias.h5"), 0);
    }
    test_barrier();
    h5reader *reader = test_reader("backend=%s", backend);
    assert_int_equal(version_in(h5reader_open_file(reader, spellings[test_rank() % 4])), 1);
    assert_refused(h5reader_open_file(reader, is_last_rank() ? "another.h5" : "spelt.h5"),
                   H5READER_ERROR_MISMATCH, "different files");
    h5reader_destroy(reader);
    assert_int_equal(chdir("/"), 0);
}

static void images_that_differ_are_refused(void **state) {
    (void)state;
    static char image[16384];
    const char *path = scratch_path("image%d.h5", test_rank());
    write_version(path, 1 + is_last_rank(), false, 0);
    FILE *stream = fopen(path, "rb");
    assert_that(stream != NULL, "cannot open the image");
    size_t size = fread(image, 1, sizeof image, stream);
    fclose(stream);
    h5reader *reader = test_reader("backend=collective");
    assert_refused(h5reader_open_memory(reader, "image", image, size), H5READER_ERROR_MISMATCH,
                   "different files");
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_file_replaced_while_ranks_open_it_is_one_version_or_an_error),
        on_every_backend(a_rank_that_first_reads_after_the_file_is_gone_reads_it),
        on_every_backend(a_copy_on_each_node_reads_unless_it_differs),
        on_every_backend(copies_that_differ_between_the_samples_give_each_node_its_own),
        on_every_backend(ranks_may_spell_one_path_differently_but_not_name_two),
        cmocka_unit_test(images_that_differ_are_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
