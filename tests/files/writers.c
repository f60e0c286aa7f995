/* Files that a writer has open, or has left behind. The writer is this program, started again. */
#include "sample.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK = 64, STEP = 1000, MOST_STEPS = 8 };

static char *program;

static void append_step(hid_t dataset, hsize_t step, const int32_t *values) {
    hsize_t size = (step + 1) * STEP;
    assert_hdf5(H5Dset_extent(dataset, &size));
    hid_t space = H5Dget_space(dataset);
    hid_t memory = H5Screate_simple(1, (hsize_t[]){STEP}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){step * STEP}, NULL, (hsize_t[]){STEP},
                        NULL);
    assert_hdf5(
        H5Dwrite(dataset, H5T_NATIVE_INT32, memory, space, H5P_DEFAULT, values + step * STEP));
    assert_hdf5(H5Dflush(dataset));
    H5Sclose(memory);
    H5Sclose(space);
}

static const char *const columns[] = {"plain", "gzip"};

/* Appends a step, and then one more for each byte of its input, which it echoes. */
static int write_steps(const char *mode, const char *path) {
    bool swmr = strcmp(mode, "swmr") == 0;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, swmr ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, (hsize_t[]){0}, (hsize_t[]){H5S_UNLIMITED});
    hid_t datasets[2];
    for (size_t i = 0; i < 2; i++) {
        hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, i == 1 ? WITH_GZIP : 0);
        datasets[i] = H5Dcreate2(file, columns[i], H5T_NATIVE_INT32, space, H5P_DEFAULT, creation,
                                 H5P_DEFAULT);
    }
    assert_hdf5(swmr ? H5Fstart_swmr_write(file) : 0);
    int32_t *values = sample_values((size_t)MOST_STEPS * STEP);
    char order = 0;
    hsize_t step = 0;
    do {
        append_step(datasets[0], step, values);
        append_step(datasets[1], step++, values);
        assert_hdf5(H5Fflush(file, H5F_SCOPE_LOCAL));
    } while (write(STDIN_FILENO, &order, 1) == 1 && read(STDIN_FILENO, &order, 1) == 1);
    free(values);
    return 0;
}

typedef struct {
    pid_t process;
    int channel;
} writer;

/* These three are collective, and rank 0 acts. */
static writer start_writer(const char *mode, const char *path) {
    writer started = {0};
    test_barrier();
    if (test_rank() == 0) {
        int ends[2];
        char done = 0;
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        char *arguments[] = {program, "--write", (char *)mode, (char *)path, NULL};
        assert_int_equal(posix_spawn(&started.process, program, &actions, NULL, arguments, environ),
                         0);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        started.channel = ends[0];
        assert_int_equal(read(started.channel, &done, 1), 1);
    }
    test_barrier();
    return started;
}

static void let_writer_append(writer w) {
    char order = 0;
    test_barrier();
    assert_true(test_rank() != 0 ||
                (write(w.channel, &order, 1) == 1 && read(w.channel, &order, 1) == 1));
    test_barrier();
}

static void kill_writer(writer w) {
    test_barrier();
    if (w.process > 0) {
        kill(w.process, SIGKILL);
        waitpid(w.process, NULL, 0);
        close(w.channel);
    }
    test_barrier();
}

/* Closes the file. */
static void expect_steps(h5reader_file *file, uint64_t steps) {
    assert_made(file);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        h5reader_dataset *column = test_dataset(file, columns[i]);
        assert_int_equal(h5reader_describe(column)->size, steps * STEP);
        assert_ok(sample_read(column, 0, steps * STEP));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void write_link(const char *path) {
    hid_t file = create_file(path);
    assert_hdf5(H5Lcreate_external("locked.h5", "plain", file, "far", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static void a_file_that_another_process_is_writing_is_refused(void **state) {
    (void)state;
    const char *path = scratch_path("locked.h5");
    h5reader_file *linking = test_open(scratch_file("linking.h5", write_link), "swmr=true");
    writer w = start_writer("plain", path);
    h5reader *reader = test_reader("backend=auto");
    assert_refused(h5reader_open_file(reader, path), H5READER_ERROR_IO, "locked for writing");
    assert_message_has(path);
    assert_refused(h5reader_open_dataset(linking, "far"), H5READER_ERROR_IO, "locked for writing");
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    expect_steps(h5reader_open_file(reader, path), 1);
    unsetenv("HDF5_USE_FILE_LOCKING");
    kill_writer(w);
    expect_steps(h5reader_open_file(reader, path), 1);
    h5reader_close_dataset(test_dataset(linking, "far"));
    h5reader_close_file(linking);
    h5reader_destroy(reader);
}

static void a_program_may_read_what_it_writes_and_write_what_it_reads(void **state) {
    (void)state;
    const char *path = scratch_file("own.h5", write_sample);
    h5reader_file *before = test_open(path, "backend=auto");
    hid_t own = is_last_rank() ? H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT) : 0;
    assert_hdf5(own);
    test_barrier();
    h5reader_file *file = test_open(path, "backend=auto");
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(sample_read(column, 0, SAMPLE_SIZE));
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    h5reader_close_file(before);
    assert_hdf5(own > 0 ? H5Fclose(own) : 0);
}

static void a_file_that_grew_says_so(void **state) {
    (void)state;
    const char *path = scratch_path("growing.h5");
    writer w = start_writer("plain", path);
    setenv("HDF5_USE_FILE_LOCKING", "0", 1);
    h5reader_file *file = test_open(path, "backend=auto");
    unsetenv("HDF5_USE_FILE_LOCKING");
    for (int step = 1; step < MOST_STEPS; step++) {
        let_writer_append(w);
    }
    kill_writer(w);
    /* The later dataset's header is not in the page that was read on opening, or its index is not.
     */
    h5reader_dataset *column = h5reader_open_dataset(file, "gzip");
    if (column == NULL || sample_read(column, 0, h5reader_describe(column)->size) != H5READER_OK) {
        assert_fails(h5reader_last_status(), H5READER_ERROR_CHANGED,
                     "has grown since it was opened");
    } else {
        fail_msg("it read %d", (int)h5reader_describe(column)->size);
    }
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void swmr_reads_a_file_as_it_stood_when_opened(const char *backend) {
    const char *path = scratch_path("swmr_%s.h5", backend);
    writer w = start_writer("swmr", path);
    h5reader *plain = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_file(plain, path), H5READER_ERROR_FORMAT, "swmr=true");
    h5reader_destroy(plain);

    h5reader_file *early = test_open(path, "backend=%s,swmr=true", backend);
    let_writer_append(w);
    h5reader_file *late =
        test_open(path, "backend=%s,swmr=true,collective_metadata=false", backend);
    for (int step = 2; step < MOST_STEPS; step++) {
        let_writer_append(w);
    }
    expect_steps(early, 1);
    expect_steps(late, 2);
    kill_writer(w);
    expect_steps(test_open(path, "backend=%s,swmr=true", backend), MOST_STEPS);
}

static void swmr_reads_ordinary_files_too(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s,swmr=true", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read(column, 400, 1100));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    program = argv[0];
    unsetenv("HDF5_USE_FILE_LOCKING");
    if (argc == 4 && strcmp(argv[1], "--write") == 0) {
        return write_steps(argv[2], argv[3]);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_another_process_is_writing_is_refused),
        cmocka_unit_test(a_program_may_read_what_it_writes_and_write_what_it_reads),
        cmocka_unit_test(a_file_that_grew_says_so),
        on_every_backend(swmr_reads_a_file_as_it_stood_when_opened),
        on_every_backend(swmr_reads_ordinary_files_too),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
