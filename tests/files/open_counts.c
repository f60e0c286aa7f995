/* Only ranks that read touch the file. Calls that name it are counted from outside the library, by
 * standing in for the C library's calls. */
#undef _FORTIFY_SOURCE
#include "sample.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stat counted_file;
static _Atomic uint64_t touches;

static int examine(int folder, const char *path, void *facts, int flags) {
    int result = (int)syscall(SYS_newfstatat, folder, path, facts, flags);
    const struct stat *found = facts;
    touches +=
        result == 0 && found->st_ino == counted_file.st_ino && found->st_dev == counted_file.st_dev;
    return result;
}

/* Named through the assembler, so as not to clash with the C library's declarations. */
#define STANDS_IN_FOR(name) __asm__(#name)
int counted_open(const char *path, int flags, mode_t mode) STANDS_IN_FOR(open);
int counted_stat(const char *path, void *facts) STANDS_IN_FOR(stat);
int counted_lstat(const char *path, void *facts) STANDS_IN_FOR(lstat);
ssize_t counted_readlink(const char *path, char *out, size_t size) STANDS_IN_FOR(readlink);

int counted_open(const char *path, int flags, mode_t mode) {
    struct stat facts;
    examine(AT_FDCWD, path, &facts, 0);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int counted_stat(const char *path, void *facts) {
    return examine(AT_FDCWD, path, facts, 0);
}

int counted_lstat(const char *path, void *facts) {
    return examine(AT_FDCWD, path, facts, AT_SYMLINK_NOFOLLOW);
}

ssize_t counted_readlink(const char *path, char *out, size_t size) {
    struct stat facts;
    examine(AT_FDCWD, path, &facts, 0);
    return syscall(SYS_readlinkat, AT_FDCWD, path, out, size);
}

#define WITH_64(name)                                                        \
    extern __typeof__(counted_##name) counted_##name##64 __asm__(#name "64") \
        __attribute__((alias(#name)))
WITH_64(open);
WITH_64(stat);
WITH_64(lstat);

/* All ranks read through aggregators, or else rank 0 alone reads. */
static uint64_t touches_on(int ranks, const char *options, bool all_read) {
    examine(AT_FDCWD, sample_path(), &counted_file, 0);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank() < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    touches = 0;
    if (comm != MPI_COMM_NULL) {
        h5reader *reader = h5reader_create_mpi(comm, options);
        h5reader_file *file = h5reader_open_file(reader, sample_path());
        h5reader_dataset *columns[3];
        assert_ok(h5reader_open_datasets(file, sample_columns, COUNT_OF(columns), columns));
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            assert_ok(sample_read_comb(columns[i], (uint64_t)test_rank(), 1, 10,
                                       all_read || test_rank() == 0 ? SAMPLE_SIZE : 0));
            h5reader_close_dataset(columns[i]);
        }
        h5reader_close_file(file);
        h5reader_destroy(reader);
        MPI_Comm_free(&comm);
    }
    return test_sum(touches);
}

static void more_ranks_on_a_node_touch_the_file_no_more(void **state) {
    (void)state;
    const char *collective = "backend=collective,aggregators=1";
    assert_between(touches_on(test_rank_count(), collective, true), 1,
                   touches_on(2, collective, true));
    assert_between(touches_on(test_rank_count(), "backend=serial", false), 1,
                   touches_on(2, "backend=serial", false));
}

static void a_rank_that_reads_opens_the_file_once(void **state) {
    (void)state;
    uint64_t alone = touches_on(test_rank_count(), "backend=serial", false);
    uint64_t others = (uint64_t)test_rank_count() - 1;
    assert_int_equal(touches_on(test_rank_count(), "backend=serial", true), alone + others);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_ranks_on_a_node_touch_the_file_no_more),
        cmocka_unit_test(a_rank_that_reads_opens_the_file_once),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
