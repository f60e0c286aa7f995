/* Threads share a reader, and between them read more files than it remembers. */
#include "marked.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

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

/* The thread that iterates holds HDF5's mutex while it reads, and must not wait for the other. */
static herr_t read_in_callback(hid_t group, const char *name, const H5L_info_t *link, void *mark) {
    (void)group, (void)name, (void)link;
    int values[MARKED_SIZE] = {0};
    h5reader_H5Dread(handles[*(int *)mark], H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    right_reads += values[0] == *(int *)mark;
    return 0;
}

static void *read_with_stand_in(void *mark) {
    hid_t file = H5Iget_file_id(handles[*(int *)mark]);
    for (int round = 0; round < ROUNDS; round++) {
        if (*(int *)mark % 2 == 0) {
            H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_in_callback, mark);
        } else {
            read_in_callback(file, NULL, NULL, mark);
        }
    }
    H5Fclose(file);
    return NULL;
}

static void the_stand_in_never_waits_for_another_thread(void **state) {
    (void)state;
    hbool_t is_thread_safe = false;
    H5is_library_threadsafe(&is_thread_safe);
    if (!is_thread_safe) {
        skip();
    }
    setenv("H5READER_OPTIONS", "serve_small_reads", true);
    right_reads = 0;
    pthread_t threads[THREAD_COUNT];
    int marks[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        marks[i] = i;
        handles[i] =
            open_values(marked_file(scratch_path("own%d.h5", i), i), H5F_ACC_RDONLY, H5P_DEFAULT);
        assert_int_equal(pthread_create(&threads[i], NULL, read_with_stand_in, &marks[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
        H5Dclose(handles[i]);
    }
    assert_int_equal(right_reads, THREAD_COUNT * ROUNDS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gets_the_dataset_of_its_handle),
        cmocka_unit_test(the_stand_in_never_waits_for_another_thread),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
