/* A job that never calls MPI_Init, and takes its communicator from an MPI session. */
#include "job.h"

#include <h5reader/grid.h>
#include <limits.h>
#include <stdio.h>

#if defined(MPI_SESSION_NULL)
static void read_together(MPI_Comm comm, const char *path, const char *options) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    h5reader *reader = h5reader_create_mpi(comm, options);
    assert_made(reader);
    assert_true(size > 1 && h5reader_rank_count(reader) == size && h5reader_rank(reader) == rank);
    h5reader_file *file = h5reader_open_file(reader, path);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    assert_ok(sample_read(column, 100 * (uint64_t)rank, 100 * (uint64_t)rank + 100));
    assert_int_equal(test_statistics(file).collective_reads, 1);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void a_communicator_from_a_session_keeps_its_ranks(void **state) {
    (void)state;
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
    MPI_Comm_create_from_group(everyone, "h5reader", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", sample_path());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm);

    read_together(comm, path, "backend=collective");
    read_together(comm, path, "backend=phdf5");
    int dims[1] = {0};
    assert_ok(h5reader_cart_create_weighted(comm, 1, NULL, NULL, dims, NULL, NULL));
    assert_true(dims[0] > 1);

    MPI_Comm_free(&comm);
    MPI_Group_free(&everyone);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_communicator_from_a_session_keeps_its_ranks)};
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
#else
int main(void) {
    puts("Skipped: this MPI has no sessions");
    return 77;
}
#endif
