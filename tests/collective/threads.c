/* Readers with communicators on several threads, at each of MPI's thread levels. */
#include "job.h"

#include <pthread.h>
#include <unistd.h>

typedef struct {
    const char *options;
    MPI_Comm comm;
    bool starts_late;
} work;

static void *read_repeatedly(void *argument) {
    const work *w = argument;
    h5reader *reader = h5reader_create_mpi(w->comm, w->options);
    uint64_t first = 100 * (uint64_t)h5reader_rank(reader);
    usleep(w->starts_late ? 20000 : 0);
    for (int round = 0; round < 8; round++) {
        h5reader_file *file = h5reader_open_file(reader, sample_path());
        h5reader_dataset *column = test_dataset(file, round % 2 ? "contiguous" : "chunked");
        assert_ok(sample_read(column, first, first + 100));
        assert_that(h5reader_independent_reason(file) == NULL, "the read was not collective");
        h5reader_close_dataset(column);
        h5reader_close_file(file);
    }
    h5reader_destroy(reader);
    return NULL;
}

/* On each rank another thread comes first. */
static void read_on_two_threads(const char *options) {
    work works[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        works[i] = (work){options, MPI_COMM_NULL, test_rank() % 2 == i};
        MPI_Comm_dup(MPI_COMM_WORLD, &works[i].comm);
    }
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, read_repeatedly, &works[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
    }
    MPI_Comm_free(&works[0].comm);
    MPI_Comm_free(&works[1].comm);
}

static void multiple_lets_threads_read_at_once_and_keeps_the_file_handler(void **state) {
    (void)state;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    read_on_two_threads("backend=phdf5");
    read_on_two_threads("backend=collective,aggregators=2");
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

static void *call_from_another_thread(void *column) {
    assert_refused(h5reader_create_mpi(MPI_COMM_WORLD, NULL), H5READER_ERROR_MPI,
                   "MPI_THREAD_SERIALIZED");
    assert_fails(sample_read(column, 0, 10), H5READER_ERROR_MPI, "MPI_THREAD_SERIALIZED");
    return NULL;
}

static void funneled_refuses_other_threads(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=collective");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_from_another_thread, column), 0);
    pthread_join(thread, NULL);
    assert_ok(sample_read(column, 0, 10));
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiple_lets_threads_read_at_once_and_keeps_the_file_handler),
        cmocka_unit_test(funneled_refuses_other_threads),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
