/* A storage server dies while the ranks read. */
#include "job.h"

#include <stdio.h>
#include <stdlib.h>

/* MooseFS deals a file to its servers in parts of 64 MiB, so both hold some of this. */
enum { PART = 16 << 20, PARTS = 4, SLAB = 1 << 18 };

static bool is_armed;

static void run_command(const char *command, const char *argument) {
    char line[4096];
    snprintf(line, sizeof line, "%s '%s'", command, argument);
    assert_int_equal(system(line), 0); /* NOLINT(cert-env33-c) */
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status) {
    int code = PMPI_File_read_at(fh, offset, buf, count, datatype, status);
    if (is_armed) {
        is_armed = false;
        run_command("kill_storage_server", "1");
    }
    return code;
}

static void write_parts(const char *path) {
    int32_t *values = sample_values((size_t)PART * PARTS);
    hid_t file = create_file(path);
    write_vector(file, "values", H5T_NATIVE_INT32, (size_t)PART * PARTS, values);
    close_file(file);
    free(values);
    run_command("drop_caches", path);
}

static void a_lost_server_gives_one_error_on_all_ranks(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_file("parts.h5", write_parts), "aggregators=1");
    assert_string_equal(h5reader_backend_name(file), "collective");
    h5reader_dataset *column = test_dataset(file, "values");
    uint64_t first = 1024 * (uint64_t)test_rank();
    h5reader_range ranges[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        ranges[i] = (h5reader_range){i * PART + SLAB + first, i * PART + 2 * SLAB + first};
    }
    is_armed = test_rank() == 0;
    double start = MPI_Wtime();
    check_one_outcome(sample_read_ranges(column, ranges, PARTS), H5READER_ERROR_IO, ANY_RANK,
                      "cannot read");
    print_message("After %.1f s: %s\n", MPI_Wtime() - start, h5reader_error_message());
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_server_gives_one_error_on_all_ranks)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
