/* Threads share a reader, and between them read more files than it remembers. */
#include "marked.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREAD_COUNT = 4, FILE_COUNT = 20, ROUNDS = 100 };

static h5reader *reader;
static hid_t handles[FILE_COUNT];
static atomic_int right_reads;

static void *read_at_random(void *random) {
    for (int round = 0; round < ROUNDS; round++) {
        int mark = (int)random_below(random, FILE_COUNT);
        right_reads += read_mark(reader, handles[mark]) == mark;
    }
    return NULL;
}

static void each_thread_gets_the_dataset_of_its_handle(void **state) {
    (void)state;
    reader = h5reader_create(NULL);
    for (int mark = 0; mark < FILE_COUNT; mark++) {
        handles[mark] = open_values(marked_file(scratch_path("%d.h5", mark), mark), H5F_ACC_RDONLY,
                                    H5P_DEFAULT);
    }
    pthread_t threads[THREAD_COUNT];
    test_random randoms[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        randoms[i] = (test_random){i};
        assert_int_equal(pthread_create(&threads[i], NULL, read_at_random, &randoms[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(right_reads, THREAD_COUNT * ROUNDS);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        H5Dclose(handles[i]);
    }
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gets_the_dataset_of_its_handle)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
