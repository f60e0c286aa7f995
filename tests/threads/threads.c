/* Threads share a reader, its files, its datasets and selections. Run it under ThreadSanitizer. */
#include "sample.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 4, WIDE_SIZE = 1 << 19 };

static struct {
    h5reader *reader;
    h5reader_file *file;
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    h5reader_selection *selection;
    const char *paths[THREADS];
    const char *wide_path;
    pthread_barrier_t start;
} shared;

typedef struct {
    pthread_t thread;
    uint64_t index;
    void (*work)(uint64_t index);
} worker;

static void *run_worker(void *argument) {
    const worker *self = argument;
    pthread_barrier_wait(&shared.start);
    for (int round = 0; round < ROUNDS; round++) {
        self->work(self->index);
    }
    return NULL;
}

/* A failed assertion in one of these threads ends the process. */
static void run_threads(void (*work)(uint64_t index)) {
    worker workers[THREADS];
    pthread_barrier_init(&shared.start, NULL, THREADS);
    for (uint64_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.index = i, .work = work};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    pthread_barrier_destroy(&shared.start);
}

static void write_wide(const char *path) {
    int32_t *values = sample_values(WIDE_SIZE);
    hid_t file = create_file(path);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, WIDE_SIZE, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){1 << 13}, WITH_SHUFFLE | WITH_GZIP);
    write_dataset(file, "gzip", H5T_NATIVE_INT32, 1, (hsize_t[]){WIDE_SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    for (int i = 0; i < THREADS; i++) {
        shared.paths[i] = scratch_path("own-%d.h5", i);
        write_sample(shared.paths[i]);
    }
    shared.wide_path = scratch_file("wide.h5", write_wide);
    return sample_setup(state);
}

static void run_on_shared_columns(const char *path, size_t count, const char *const *names,
                                  void (*work)(uint64_t index)) {
    static const char *const backends[] = {
        "serial", "aggregating", "auto,file_system=shared,cache_size=48KiB" /* evicts often */};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        shared.reader = test_reader("backend=%s,threads=3,max_request=256KiB", backends[i]);
        shared.file = h5reader_open_file(shared.reader, path);
        assert_ok(h5reader_open_datasets(shared.file, names, count, shared.columns));
        run_threads(work);
        for (size_t k = 0; k < count; k++) {
            h5reader_close_dataset(shared.columns[k]);
        }
        h5reader_close_file(shared.file);
        h5reader_destroy(shared.reader);
    }
}

static void run_on_sample(void (*work)(uint64_t index)) {
    run_on_shared_columns(sample_path(), SAMPLE_COLUMN_COUNT, sample_columns, work);
}

static void read_shared_columns(uint64_t index) {
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        assert_ok(sample_read_comb(shared.columns[i], index, 20, 900, SAMPLE_SIZE));
        assert_null(h5reader_fallback_reason(shared.file));
        assert_true(test_statistics(shared.file).requests > 0);
        (void)h5reader_independent_reason(shared.file);
    }
}

static void threads_read_the_same_datasets(void **state) {
    (void)state;
    run_on_sample(read_shared_columns);
}

static void read_enough_for_workers(uint64_t index) {
    assert_ok(sample_read_comb(shared.columns[index % 2], index, 10, 100, WIDE_SIZE));
    assert_ok(sample_read_comb(shared.columns[1], index, 10, 4000, WIDE_SIZE));
    assert_true(test_statistics(shared.file).threads > 1);
}

static void threads_each_make_a_read_that_uses_threads(void **state) {
    (void)state;
    run_on_shared_columns(shared.wide_path, 2, (const char *[]){"contiguous", "gzip"},
                          read_enough_for_workers);
}

static void open_and_read(h5reader_file *file, uint64_t index) {
    h5reader_listing *listing = h5reader_list_group(file, "/");
    assert_made(listing);
    h5reader_listing_free(listing);
    int64_t count = 0;
    assert_ok(
        h5reader_read_attribute(file, "group", "count", H5READER_INT64, &count, sizeof count));
    assert_int_equal(count, SAMPLE_SIZE);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read(column, 400 * index, 400 * index + 600));
        h5reader_close_dataset(column);
    }
}

static void use_own_and_shared_files(uint64_t index) {
    const char *paths[] = {shared.paths[index], sample_path()};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        h5reader_file *file = h5reader_open_file(shared.reader, paths[i]);
        open_and_read(file, index);
        h5reader_close_file(file);
    }
    open_and_read(shared.file, index);
}

static void threads_open_and_close_files_and_datasets(void **state) {
    (void)state;
    run_on_sample(use_own_and_shared_files);
}

static void use_own_reader(uint64_t index) {
    h5reader_file *file = test_open(shared.paths[index], "backend=auto");
    open_and_read(file, index);
    h5reader_close_file(file);
}

/* The first test, so that the library's one-time set-up is raced too. */
static void threads_make_their_own_readers(void **state) {
    (void)state;
    run_threads(use_own_reader);
}

static void read_shared_selection(uint64_t index) {
    h5reader_selection *product = h5reader_select_product(&shared.selection, 1);
    int32_t out[3];
    assert_ok(h5reader_read_selection(shared.columns[index], index % 2 ? product : shared.selection,
                                      H5READER_INT32, out, sizeof out));
    assert_true(out[0] == sample_value(9000) && out[1] == sample_value(4) && out[2] == out[0]);
    h5reader_selection_free(product);
}

static void threads_share_a_selection(void **state) {
    (void)state;
    shared.selection = h5reader_select_indices((uint64_t[]){9000, 4, 9000}, 3);
    run_on_sample(read_shared_selection);
    h5reader_selection_free(shared.selection);
}

static void fail_in_own_way(uint64_t index) {
    char name[32];
    snprintf(name, sizeof name, "absent/%d", (int)index);
    assert_null(h5reader_open_dataset(shared.file, name));
    pthread_barrier_wait(&shared.start);
    assert_fails(h5reader_last_status(), H5READER_ERROR_NOT_FOUND, name);
}

static void each_thread_keeps_its_own_error_and_none_prints(void **state) {
    (void)state;
    capture_begin();
    run_on_sample(fail_in_own_way);
    capture_end_silent();
    assert_null(strstr(h5reader_error_message(), "absent"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_make_their_own_readers),
        cmocka_unit_test(threads_read_the_same_datasets),
        cmocka_unit_test(threads_each_make_a_read_that_uses_threads),
        cmocka_unit_test(threads_open_and_close_files_and_datasets),
        cmocka_unit_test(threads_share_a_selection),
        cmocka_unit_test(each_thread_keeps_its_own_error_and_none_prints),
    };
    return RUN_TESTS(argc, argv, tests, write_files);
}
