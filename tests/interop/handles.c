/* What the reader remembers of a program's handles, and which of them it leaves to HDF5. */
#include "marked.h"
#include "sample.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

/* Closes the dataset. `reason` is part of why it goes to H5Dread, or NULL if it must not. */
static void assert_mark(h5reader *reader, hid_t dataset, int mark, const char *reason) {
    int got = read_mark(reader, dataset);
    assert_that(got == mark, "got %d for %d: %s", got, mark, h5reader_error_message());
    const char *given = h5reader_hdf5_reason(reader);
    assert_that((given == NULL) == (reason == NULL), "the reason is: %s",
                given != NULL ? given : "none");
    if (reason != NULL) {
        assert_contains(given, reason);
    }
    H5Dclose(dataset);
}

static hid_t open_plainly(const char *path) {
    return open_values(path, H5F_ACC_RDONLY, H5P_DEFAULT);
}

static uint64_t metadata_requests(h5reader *reader) {
    h5reader_statistics statistics;
    assert_ok(h5reader_hdf5_statistics(reader, &statistics, sizeof statistics));
    return test_sum(statistics.metadata_requests);
}

static void a_rewritten_file_is_never_taken_for_the_old_one(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective");
    for (int mark = 1; mark <= 3; mark++) {
        assert_mark(reader, open_plainly(marked_file(scratch_path("again.h5"), mark)), mark, NULL);
    }
    h5reader_destroy(reader);
}

static void a_new_handle_of_a_known_dataset_opens_nothing(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective");
    const char *path = marked_file(scratch_path("known.h5"), 5);
    hid_t kept = open_plainly(path);
    assert_mark(reader, open_plainly(path), 5, NULL);
    uint64_t first = metadata_requests(reader);
    assert_true(first > 0);
    assert_mark(reader, open_plainly(path), 5, NULL);
    assert_int_equal(metadata_requests(reader), first);

    for (int round = 0; round < 3; round++) {
        if (test_rank() == round % test_rank_count()) { /* only this rank's file closes */
            H5Dclose(kept);
            kept = open_plainly(path);
        }
        assert_mark(reader, open_plainly(path), 5, NULL);
    }
    H5Dclose(kept);
    assert_int_equal(read_mark(reader, kept), -1);
    assert_message_has("not that of an open HDF5 dataset");
    h5reader_destroy(reader);
}

static size_t open_descriptors(void) {
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    assert_that(folder != NULL, "no /proc");
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}

enum { MANY_DATASETS = 300 };

static void write_many(const char *path) {
    hid_t file = create_file(path);
    for (int mark = 0; mark < MANY_DATASETS; mark++) {
        char name[16];
        snprintf(name, sizeof name, "%d", mark);
        write_marked(file, name, mark);
    }
    close_file(file);
}

static void only_so_much_is_remembered_and_all_is_released(void **state) {
    (void)state;
    const char *many = scratch_file("many.h5", write_many);
    const char *one = marked_file(scratch_path("one.h5"), 1);
    size_t before = open_descriptors();
    h5reader *reader = h5reader_create("backend=serial");
    for (int round = 0; round < 40; round++) {
        assert_mark(reader, open_plainly(one), 1, NULL);
    }
    assert_between(open_descriptors(), before + 1, before + 16);
    hid_t file = H5Fopen(many, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (int i = 0; i < 2 * MANY_DATASETS; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i % MANY_DATASETS);
        assert_mark(reader, H5Dopen2(file, name, H5P_DEFAULT), i % MANY_DATASETS, NULL);
    }
    assert_between((uint64_t)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET), 1, 256);
    H5Fclose(file);
    h5reader_destroy(reader);
    assert_int_equal(open_descriptors(), before);
}

static void files_that_only_the_handle_reaches_go_to_hdf5(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=auto");
    const char *path = marked_file(scratch_path("reach.h5"), 1);
    hid_t in_memory = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(in_memory, 1024, false);
    assert_mark(reader, open_values(path, H5F_ACC_RDONLY, is_last_rank() ? in_memory : H5P_DEFAULT),
                1, is_last_rank() ? "default driver" : "another rank");
    H5Pclose(in_memory);

    hid_t replaced = open_plainly(path);
    const char *newer = marked_file(scratch_path("newer.h5"), 2);
    assert_true(test_rank() > 0 || rename(newer, path) == 0);
    test_barrier();
    assert_refused(h5reader_open_hdf5_dataset(reader, replaced), H5READER_ERROR_UNSUPPORTED,
                   "no longer leads");
    assert_mark(reader, replaced, 1, "no longer leads");

    hid_t unflushed = create_file(scratch_path("writing%d.h5", test_rank()));
    write_marked(unflushed, "values", 3);
    assert_mark(reader, H5Dopen2(unflushed, "values", H5P_DEFAULT), 3, "writing");
    close_file(unflushed);
    h5reader_destroy(reader);
}

static void write_linking(const char *path) {
    hid_t file = create_file(path);
    write_marked(file, "values", 1);
    write_group(file, "mount");
    assert_hdf5(H5Lcreate_external(scratch_path("far.h5"), "values", file, "link", H5P_DEFAULT,
                                   H5P_DEFAULT));
    close_file(file);
}

static void write_far(const char *path) {
    hid_t file = create_file(path);
    write_marked(file, "values", 2);
    write_marked(file, "link", 3);
    write_marked(file, "mount/values", 4);
    close_file(file);
}

static void links_and_mounts_lead_to_the_dataset_of_the_handle(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=auto");
    const char *far_path = scratch_file("far.h5", write_far);
    hid_t file = H5Fopen(scratch_file("linking.h5", write_linking), H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t linked = H5Dopen2(file, "link", H5P_DEFAULT);
    assert_int_equal(read_mark(reader, linked), 2);
    H5Dclose(linked);
    hid_t far = H5Fopen(far_path, H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_hdf5(H5Fmount(file, "mount", far, H5P_DEFAULT));
    assert_mark(reader, H5Dopen2(file, "mount/values", H5P_DEFAULT), 2, NULL);
    H5Funmount(file, "mount");
    H5Fclose(far);
    H5Fclose(file);
    h5reader_destroy(reader);
}

static void an_opened_dataset_outlives_the_handle_and_the_reader(const char *backend) {
    h5reader *reader = test_reader("backend=%s", backend);
    hid_t handle = open_plainly(marked_file(scratch_path("outlive_%s.h5", backend), 6));
    h5reader_dataset *dataset = h5reader_open_hdf5_dataset(reader, handle);
    assert_made(dataset);
    H5Dclose(handle);
    h5reader_destroy(reader);
    int values[MARKED_SIZE];
    assert_ok(read_all(dataset, H5READER_INT32, values, sizeof values));
    assert_int_equal(values[0], 6);
    h5reader_close_dataset(dataset);
}

static void without_collective_transfer_one_rank_reads_alone(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective,collective_transfer=false");
    const char *path = marked_file(scratch_path("alone.h5"), 7);
    if (is_last_rank()) {
        hid_t handle = open_plainly(path);
        h5reader_dataset *dataset = h5reader_open_hdf5_dataset(reader, handle);
        assert_made(dataset);
        h5reader_close_dataset(dataset);
        assert_mark(reader, handle, 7, NULL);
    }
    h5reader_destroy(reader);
}

enum { LOOP_CHUNK = 4096, LOOP_SIZE = 4 * LOOP_CHUNK, LOOP_READS = 100 };

/* Reads elements `step` apart, a call each. Gives how many of them went to H5Dread. */
static uint64_t passed_in_a_loop(const char *path, hsize_t step) {
    h5reader *reader = h5reader_create(NULL);
    hid_t dataset = open_plainly(path);
    hid_t file_space = H5Dget_space(dataset);
    hid_t one = H5Screate(H5S_SCALAR);
    for (hsize_t i = 0; i < LOOP_READS; i++) {
        hsize_t index = i * step % LOOP_SIZE;
        int got = -1;
        H5Sselect_hyperslab(file_space, H5S_SELECT_SET, &index, NULL, (hsize_t[]){1}, NULL);
        assert_ok(h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, one, file_space, &got));
        assert_int_equal(got, index);
    }
    h5reader_statistics statistics;
    assert_ok(h5reader_hdf5_statistics(reader, &statistics, sizeof statistics));
    H5Sclose(one);
    H5Sclose(file_space);
    H5Dclose(dataset);
    h5reader_destroy(reader);
    return statistics.hdf5_reads;
}

static void only_elements_that_stay_in_a_chunk_go_to_hdf5(void **state) {
    (void)state;
    static int values[LOOP_SIZE];
    for (int i = 0; i < LOOP_SIZE; i++) {
        values[i] = i;
    }
    const char *path = scratch_path("loop%d.h5", test_rank());
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){LOOP_CHUNK}, WITH_GZIP);
    write_dataset(file, "values", H5T_NATIVE_INT, 1, (hsize_t[]){LOOP_SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    assert_int_equal(passed_in_a_loop(path, 1), LOOP_READS);
    assert_int_equal(passed_in_a_loop(path, LOOP_CHUNK + 1), 1);
}

/* After H5close, HDF5 gives out the same handles and file numbers again. */
static void a_handle_that_returns_after_a_shutdown_is_a_new_one(void **state) {
    (void)state;
    h5reader *reader = h5reader_create("backend=serial");
    const char *paths[] = {marked_file(scratch_path("before.h5"), 0),
                           marked_file(scratch_path("after.h5"), 1)};
    hid_t handles[2];
    for (int mark = 0; mark < 2; mark++) {
        H5close();
        handles[mark] = open_plainly(paths[mark]);
        assert_mark(reader, handles[mark], mark, NULL);
    }
    assert_int_equal(handles[0], handles[1]);
    hid_t bystander = open_plainly(paths[0]);
    h5reader_destroy(reader);
    assert_hdf5(H5Dclose(bystander));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewritten_file_is_never_taken_for_the_old_one),
        cmocka_unit_test(a_new_handle_of_a_known_dataset_opens_nothing),
        cmocka_unit_test(only_so_much_is_remembered_and_all_is_released),
        cmocka_unit_test(files_that_only_the_handle_reaches_go_to_hdf5),
        cmocka_unit_test(links_and_mounts_lead_to_the_dataset_of_the_handle),
        on_every_backend(an_opened_dataset_outlives_the_handle_and_the_reader),
        cmocka_unit_test(without_collective_transfer_one_rank_reads_alone),
        cmocka_unit_test(only_elements_that_stay_in_a_chunk_go_to_hdf5),
        cmocka_unit_test(a_handle_that_returns_after_a_shutdown_is_a_new_one),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
