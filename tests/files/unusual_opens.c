/* Opening and reading under a lease, across fork and under another VOL connector; and the messages
 * for files that cannot be opened. */
#include "sample.h"

#include <fcntl.h>
#include <h5reader/backend.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_clean_exit(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Tells whether it got the lease, and gives it up when someone opens the file. */
static void hold_lease(const char *path, int channel) {
    sigset_t broken;
    sigemptyset(&broken);
    sigaddset(&broken, SIGIO);
    sigprocmask(SIG_BLOCK, &broken, NULL);
    bool is_held = fcntl(open(path, O_RDONLY), F_SETLEASE, F_WRLCK) == 0;
    if (write(channel, &is_held, 1) == 1 && is_held) {
        sigtimedwait(&broken, NULL, &(struct timespec){.tv_sec = 20});
        usleep(20000);
    }
    _exit(0);
}

static void a_file_under_a_write_lease_is_waited_for(void **state) {
    (void)state;
    const char *path = scratch_file("leased.h5", write_sample);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t holder = fork();
    if (holder == 0) {
        hold_lease(path, ends[1]);
    }
    bool is_held = false;
    assert_int_equal(read(ends[0], &is_held, 1), 1);
    h5reader_close_file(test_open(path, "backend=serial"));
    expect_clean_exit(holder);
    close(ends[0]);
    close(ends[1]);
    if (!is_held) {
        skip();
    }
}

static atomic_bool forks_are_done;

static void *read_strings_until_done(void *column) {
    while (!forks_are_done) {
        assert_ok(sample_read(column, 0, 300));
        usleep(50);
    }
    return NULL;
}

static void a_child_forked_while_a_thread_reads_strings_can_read(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* Their allocators can be left locked by a fork. */
#endif
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "strings");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_strings_until_done, column), 0);
    for (int i = 0; i < 20; i++) {
        usleep(300);
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(sample_read(column, 100, 200) != H5READER_OK ||
                  sample_read(test_dataset(file, "gzip"), 0, SAMPLE_SIZE) != H5READER_OK);
        }
        expect_clean_exit(child);
    }
    forks_are_done = true;
    pthread_join(thread, NULL);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* main has named another connector. Only the native connector keeps the fast path. */
static void chunks_are_found_through_the_native_connector(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_null(h5reader_describe(column)->slow_path_reason);
    assert_ok(sample_read(column, 0, SAMPLE_SIZE));
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void expect_refusal(const char *name, h5reader_status status, const char *text) {
    h5reader *reader = test_reader("backend=serial");
    test_context("%s", name);
    assert_refused(h5reader_open_file(reader, scratch_path("%s", name)), status, text);
    h5reader_destroy(reader);
}

/* Closes `access`. */
static void write_with(const char *name, hid_t access) {
    int32_t *values = sample_values(SAMPLE_SIZE);
    hid_t file = H5Fcreate(scratch_path("%s", name), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    write_vector(file, "x", H5T_NATIVE_INT32, SAMPLE_SIZE, values);
    close_file(file);
    H5Pclose(access);
    free(values);
}

static void family_and_split_files_are_named_as_such(void **state) {
    (void)state;
    for (int is_new = 0; is_new < 2; is_new++) {
        hid_t family = H5Pcreate(H5P_FILE_ACCESS);
        H5Pset_libver_bounds(family, is_new ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                             H5F_LIBVER_LATEST);
        hid_t split = H5Pcopy(family);
        assert_hdf5(H5Pset_fapl_family(family, 16384, H5P_DEFAULT));
        assert_hdf5(H5Pset_fapl_split(split, "-m.h5", H5P_DEFAULT, "-r.h5", H5P_DEFAULT));
        write_with("family%03d.h5", family);
        write_with("split", split);
        expect_refusal("family000.h5", H5READER_ERROR_UNSUPPORTED, "family of files");
        expect_refusal("family%03d.h5", H5READER_ERROR_NOT_FOUND, "family of files");
        expect_refusal("split-m.h5", H5READER_ERROR_UNSUPPORTED, "split");
        expect_refusal("split-r.h5", H5READER_ERROR_FORMAT, "part of a split");
        expect_refusal("split", H5READER_ERROR_NOT_FOUND, "part of a split");
    }
}

static void a_file_of_a_later_format_names_the_hdf5_in_use(void **state) {
    (void)state;
    enum { SUPERBLOCK_VERSION_AT = 8 };
    write_bytes(scratch_file("later.h5", write_sample), SUPERBLOCK_VERSION_AT, "\x09", 1);
    expect_refusal("later.h5", H5READER_ERROR_FORMAT, "a newer HDF5");
    assert_message_has(h5reader_build()->hdf5_version);
}

int main(int argc, char **argv) {
    setenv("HDF5_VOL_CONNECTOR", "pass_through under_vol=0;under_info={}", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_under_a_write_lease_is_waited_for),
        cmocka_unit_test(a_child_forked_while_a_thread_reads_strings_can_read),
        cmocka_unit_test(chunks_are_found_through_the_native_connector),
        cmocka_unit_test(family_and_split_files_are_named_as_such),
        cmocka_unit_test(a_file_of_a_later_format_names_the_hdf5_in_use),
    };
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
