/* Threads read one joined dataset while its parts are closed and opened again. */
#include "sample.h"

#include <h5reader/joined.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { PART = 100, PARTS = 12, SIZE = PART * PARTS, THREADS = 3, READS = 20 };
enum { DESCRIPTORS = 40 }; /* which leaves room for five sources */

typedef struct {
    pthread_t thread;
    h5reader_dataset *dataset;
    test_random random;
    unsigned wrong_reads;
} worker;

static void *read_ranges(void *context) {
    worker *w = context;
    for (int i = 0; i < READS; i++) {
        int32_t out[SIZE];
        uint64_t begin = random_below(&w->random, SIZE);
        uint64_t end = random_between(&w->random, begin, SIZE);
        bool is_right =
            read_range(w->dataset, begin, end, H5READER_INT32, out, sizeof out) == H5READER_OK;
        for (uint64_t at = begin; is_right && at < end; at++) {
            is_right = out[at - begin] == sample_value(at);
        }
        w->wrong_reads += !is_right;
    }
    return NULL;
}

static void write_parts(void) {
    int32_t *values = sample_values(SIZE);
    hid_t creation = chunked_layout(1, (hsize_t[]){30}, WITH_GZIP);
    for (int part = 0; part < PARTS; part++) {
        hid_t file = create_file(scratch_path("%d.h5", part));
        write_dataset(file, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){PART}, creation,
                      values + part * PART);
        close_file(file);
    }
    H5Pclose(creation);
    free(values);
}

static void threads_share_the_open_sources(void **state) {
    (void)state;
    write_parts();
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, usual.rlim_max}), 0);
    h5reader *reader = h5reader_create(NULL);
    h5reader_dataset *joined =
        h5reader_open_joined(reader, (const char *[]){scratch_path("*.h5")}, 1, "x", NULL);
    assert_made(joined);
    worker workers[THREADS];
    for (uint64_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.dataset = joined, .random = {i}};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, read_ranges, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
        assert_int_equal(workers[i].wrong_reads, 0);
    }
    h5reader_close_dataset(joined);
    h5reader_destroy(reader);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_the_open_sources)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
