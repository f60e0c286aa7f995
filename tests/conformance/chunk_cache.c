/* What a reader keeps between reads: decoded chunks, their locations, and its threads. */
#include "sample.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK = 4096, CHUNKS = 256, SIZE = CHUNK * CHUNKS, ROW = 64 };

static const char *path;

static void write_column(const char *name) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(name);
    hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, WITH_SHUFFLE | WITH_GZIP);
    write_dataset(file, "gzip", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static int write_file(void **state) {
    (void)state;
    path = scratch_file("column.h5", write_column);
    return 0;
}

/* The column alone keeps its file and its reader. */
static h5reader_dataset *open_column(const char *options) {
    h5reader_file *file = test_open(path, "%s", options);
    h5reader_dataset *column = test_dataset(file, "gzip");
    h5reader_close_file(file);
    return column;
}

static h5reader_statistics job_statistics(const h5reader_dataset *column) {
    return test_total_statistics(h5reader_dataset_file(column));
}

static void read_rows(h5reader_dataset *column, uint64_t first_chunk, uint64_t end_chunk,
                      uint64_t step) {
    for (uint64_t row = first_chunk * CHUNK; row < end_chunk * CHUNK; row += step) {
        assert_ok(sample_read(column, row, row + ROW));
    }
}

static void successive_batches_decode_each_chunk_once(void **state) {
    (void)state;
    h5reader_dataset *column = open_column("backend=collective");
    read_rows(column, 0, 3, CHUNK / 8);
    h5reader_statistics seen = job_statistics(column);
    assert_int_equal(seen.chunks_decoded, 3);
    assert_int_equal(seen.requests, 3);
    assert_int_equal(seen.cache_hits, 3 * 7);
    h5reader_close_dataset(column);
}

static void a_size_of_zero_keeps_nothing(void **state) {
    (void)state;
    h5reader_dataset *column = open_column("backend=collective,cache_size=0");
    read_rows(column, 0, 1, CHUNK / 8);
    assert_int_equal(job_statistics(column).chunks_decoded, 8);
    assert_int_equal(job_statistics(column).cache_hits, 0);
    h5reader_close_dataset(column);
}

static void chunks_outlive_their_dataset_but_not_their_file(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective");
    for (int opening = 0; opening < 2; opening++) {
        h5reader_file *file = h5reader_open_file(reader, path);
        for (int i = 0; i < 2; i++) {
            h5reader_dataset *column = test_dataset(file, "gzip");
            read_rows(column, 5, 6, CHUNK);
            h5reader_close_dataset(column);
        }
        assert_int_equal(test_total_statistics(file).chunks_decoded, 1);
        h5reader_close_file(file);
    }
    h5reader_destroy(reader);
}

static void a_large_pass_leaves_the_cache_alone(void **state) {
    (void)state;
    h5reader_dataset *column = open_column("backend=collective,aggregators=1,cache_size=512KiB");
    read_rows(column, 0, 4, CHUNK);
    for (int pass = 0; pass < 2; pass++) {
        assert_ok(sample_read_comb(column, 4 * CHUNK, 1, CHUNK, SIZE));
    }
    assert_int_equal(job_statistics(column).cache_hits, 0);
    read_rows(column, 0, 4, CHUNK);
    assert_int_equal(job_statistics(column).cache_hits, 4);
    h5reader_close_dataset(column);
}

/* 128 KiB hold seven chunks of 16 KiB, with their bookkeeping. */
static void the_least_recently_used_chunks_make_room(void **state) {
    (void)state;
    h5reader_dataset *column = open_column("backend=collective,cache_size=128KiB");
    read_rows(column, 0, 20, CHUNK);
    read_rows(column, 13, 20, CHUNK);
    assert_int_equal(job_statistics(column).cache_hits, 7);
    read_rows(column, 12, 13, CHUNK);
    assert_int_equal(job_statistics(column).cache_hits, 7);
    h5reader_close_dataset(column);
}

static void a_chunk_that_is_read_whole_is_kept_the_second_time(void **state) {
    (void)state;
    if (test_rank_count() > 1) {
        skip();
    }
    h5reader_dataset *column = open_column("backend=serial");
    for (int i = 0; i < 4; i++) {
        assert_ok(sample_read(column, CHUNK, 2 * CHUNK));
    }
    assert_int_equal(job_statistics(column).chunks_decoded, 2);
    h5reader_close_dataset(column);
}

/* Of this process's other threads. */
static size_t count_threads(const char *in_state) {
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    assert_that(tasks != NULL, "cannot list the threads");
    for (const struct dirent *task = readdir(tasks); task != NULL; task = readdir(tasks)) {
        char text[512] = "";
        (void)snprintf(text, sizeof text, "/proc/self/task/%s/stat", task->d_name);
        bool is_other = task->d_name[0] != '.' && strtol(task->d_name, NULL, 10) != getpid();
        FILE *facts = is_other ? fopen(text, "r") : NULL;
        if (facts != NULL) {
            count += fgets(text, sizeof text, facts) != NULL && strstr(text, in_state) != NULL;
            (void)fclose(facts);
        }
    }
    closedir(tasks);
    return count;
}

static void await_threads(const char *in_state, size_t count) {
    for (int tries = 0; tries < 5000 && count_threads(in_state) != count; tries++) {
        usleep(1000);
    }
    assert_int_equal(count_threads(in_state), count);
}

static void threads_sleep_between_reads_and_end_with_the_reader(void **state) {
    (void)state;
    if (test_mpi_running()) {
        skip();
    }
    h5reader_dataset *column = open_column("backend=serial,threads=3");
    for (int i = 0; i < 2; i++) {
        assert_ok(sample_read(column, 0, SIZE));
        await_threads(") S ", 2);
    }
    h5reader_close_dataset(column);
    await_threads(") ", 0);
}

static void a_forked_child_uses_the_cache_and_starts_its_own_threads(void **state) {
    (void)state;
    if (test_mpi_running()) {
        skip();
    }
    h5reader_dataset *column = open_column("backend=serial,threads=3,cache_size=1MiB");
    assert_ok(sample_read(column, 0, SIZE));
    read_rows(column, 0, 1, CHUNK);
    await_threads(") S ", 2);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool is_right = sample_read(column, 0, SIZE) == H5READER_OK &&
                        job_statistics(column).cache_hits == 1 && count_threads(") ") == 2;
        h5reader_close_dataset(column);
        _exit(is_right ? 0 : 1);
    }
    int outcome = -1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
    h5reader_close_dataset(column);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(successive_batches_decode_each_chunk_once),
        cmocka_unit_test(a_size_of_zero_keeps_nothing),
        cmocka_unit_test(chunks_outlive_their_dataset_but_not_their_file),
        cmocka_unit_test(a_large_pass_leaves_the_cache_alone),
        cmocka_unit_test(the_least_recently_used_chunks_make_room),
        cmocka_unit_test(a_chunk_that_is_read_whole_is_kept_the_second_time),
        cmocka_unit_test(threads_sleep_between_reads_and_end_with_the_reader),
        cmocka_unit_test(a_forked_child_uses_the_cache_and_starts_its_own_threads),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_file);
}
