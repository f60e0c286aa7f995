/* With collective_metadata, the reads that opening costs do not grow with the ranks. They are
 * counted from outside the library, by standing in for the C library's pread. */
#include "job.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stat watched;
static uint64_t reads_seen;

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    struct stat file;
    if (fstat(fd, &file) == 0 && file.st_ino == watched.st_ino && file.st_dev == watched.st_dev) {
        reads_seen++;
    }
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset) {
    return pread(fd, buf, nbytes, offset);
}

static void open_everything(MPI_Comm comm, const char *options) {
    h5reader *reader = h5reader_create_mpi(comm, options);
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    h5reader_listing *listing = h5reader_list_tree(file, "/");
    assert_made(listing);
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->kinds[i] == H5READER_OBJECT_DATASET) {
            h5reader_close_dataset(test_dataset(file, listing->names[i]));
        }
    }
    char *title = NULL;
    assert_ok(h5reader_read_attribute(file, "group", "title", H5READER_STRING, (void *)&title,
                                      sizeof title));
    assert_string_equal(title, "sample");
    h5reader_free_strings(&title, 1);
    h5reader_listing_free(listing);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static uint64_t reads_to_open(int ranks, const char *backend, bool collective) {
    char options[64];
    snprintf(options, sizeof options, "backend=%s,collective_metadata=%d", backend, collective);
    assert_int_equal(stat(sample_path(), &watched), 0);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank() < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    reads_seen = 0;
    if (comm != MPI_COMM_NULL) {
        open_everything(comm, options);
        MPI_Comm_free(&comm);
    }
    return test_sum(reads_seen);
}

static void sixteen_ranks_read_at_most_twice_what_two_do(const char *backend) {
    uint64_t on_two = reads_to_open(2, backend, true);
    assert_between(reads_to_open(16, backend, true), 1, 2 * on_two);
}

static void without_the_option_every_rank_reads(void **state) {
    (void)state;
    uint64_t on_two = reads_to_open(2, "collective", false);
    assert_between(reads_to_open(16, "collective", false), 7 * on_two, 8 * on_two);
    assert_true(on_two > 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(sixteen_ranks_read_at_most_twice_what_two_do),
        cmocka_unit_test(without_the_option_every_rank_reads),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
