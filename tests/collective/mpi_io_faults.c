/* MPI-IO as real libraries and file systems make it behave, staged through the profiling interface.
 */
#include "job.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const mpi_backends[] = {"collective", "phdf5"};

typedef enum {
    SOUND,
    READS_HALF,
    READS_NOTHING, /* as OMPIO does when it is interrupted */
    FAILS_TO_READ,
    COUNTS_UNREAD_BYTES,
    FAILS_TO_OPEN,
    IS_ON_NFS,
    OPENS_A_REPLACEMENT,
    OPENS_A_PASSING_REPLACEMENT
} behaviour;

static struct {
    behaviour behaviour;
    uint64_t reads, open_files, most_open_files;
    char path[PATH_MAX];
} mpi_io;

/* Collective over `comm`. Puts a file of the scratch folder at `path`, in one step. */
static void put_in_place(MPI_Comm comm, const char *name, const char *path) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Barrier(comm);
    if (rank == 0) {
        assert_int_equal(link(scratch_path("%s", name), scratch_path("next")), 0);
        assert_int_equal(rename(scratch_path("next"), path), 0);
        unlink(scratch_path("next")); /* which stays if both names were one file's */
    }
    MPI_Barrier(comm);
}

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    behaviour b = mpi_io.behaviour;
    snprintf(mpi_io.path, sizeof mpi_io.path, "%s", filename);
    if (b == OPENS_A_REPLACEMENT || b == OPENS_A_PASSING_REPLACEMENT) {
        put_in_place(comm, "swapped.h5", filename);
    }
    int code = b == FAILS_TO_OPEN ? MPI_ERR_IO : PMPI_File_open(comm, filename, amode, info, fh);
    if (b == OPENS_A_PASSING_REPLACEMENT) {
        put_in_place(comm, "original.h5", filename);
    }
    mpi_io.open_files += code == MPI_SUCCESS;
    if (mpi_io.open_files > mpi_io.most_open_files) {
        mpi_io.most_open_files = mpi_io.open_files;
    }
    return code;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int statfs(const char *path, struct statfs *facts) {
    int result = (int)syscall(SYS_statfs, path, facts);
    if (mpi_io.behaviour == IS_ON_NFS) {
        facts->f_type = NFS_SUPER_MAGIC;
    }
    return result;
}

int MPI_File_close(MPI_File *fh) {
    mpi_io.open_files--;
    return PMPI_File_close(fh);
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status) {
    behaviour b = mpi_io.behaviour;
    mpi_io.reads++;
    int asked = b == READS_HALF || b == COUNTS_UNREAD_BYTES ? count / 2 : count;
    int code = PMPI_File_read_at(fh, offset, buf, b == READS_NOTHING ? 0 : asked, datatype, status);
    if (b == COUNTS_UNREAD_BYTES) {
        MPI_Status_set_elements(status, datatype, count);
    }
    return b == FAILS_TO_READ ? MPI_ERR_IO : code;
}

int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status) {
    mpi_io.reads++;
    return PMPI_File_read_at_all(fh, offset, buf, count, datatype, status);
}

static h5reader_status read_own_rows(h5reader_file *file) {
    h5reader_dataset *column = h5reader_open_dataset(file, "contiguous");
    uint64_t ranks = (uint64_t)test_rank_count();
    h5reader_status status =
        column == NULL ? h5reader_last_status()
                       : sample_read_comb(column, 50 * (uint64_t)test_rank(), 50, 50 * ranks, 3000);
    h5reader_close_dataset(column);
    return status;
}

/* Gives the number of reads that the job made through MPI-IO. */
static uint64_t read_right(const char *path, const char *backend, behaviour b) {
    test_context("%s, behaviour %d", backend, (int)b);
    mpi_io.behaviour = b;
    mpi_io.reads = 0;
    h5reader_file *file = test_open(path, "backend=%s,aggregators=1", backend);
    assert_ok(read_own_rows(file));
    h5reader_close_file(file);
    mpi_io.behaviour = SOUND;
    assert_int_equal(mpi_io.open_files, 0);
    return test_sum(mpi_io.reads);
}

/* It runs first, since MPI-IO needs the most descriptors when it has yet to load its plugins. */
static void a_rank_at_its_descriptor_limit_strands_nobody(void **state) {
    (void)state;
    enum { LIMIT = 256, MOST_SPARE = 12 };
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, before.rlim_max});
    uint64_t refusals = 0;
    for (int trial = 0; trial < 2 * (MOST_SPARE + 1); trial++) {
        h5reader *reader = test_reader("backend=%s,aggregators=3", mpi_backends[trial % 2]);
        int taken[LIMIT];
        int count = 0;
        while (test_rank() == trial % 3 && (taken[count] = dup(STDERR_FILENO)) >= 0) {
            count++;
        }
        for (int spare = 0; spare < trial / 2 && count > 0; spare++) {
            close(taken[--count]);
        }
        h5reader_file *file = h5reader_open_file(reader, sample_path());
        h5reader_status status = file != NULL ? read_own_rows(file) : h5reader_last_status();
        while (count > 0) {
            close(taken[--count]);
        }
        if (test_max(status) != H5READER_OK) {
            check_one_outcome(status, H5READER_ERROR_IO, trial % 3, "Too many open files");
            assert_true(trial / 2 < MOST_SPARE);
            refusals++;
        }
        h5reader_close_file(file);
        h5reader_destroy(reader);
    }
    setrlimit(RLIMIT_NOFILE, &before);
    assert_true(refusals > 0);
}

static void what_mpi_io_leaves_unread_is_still_read(void **state) {
    (void)state;
    uint64_t usual = read_right(sample_path(), "collective", SOUND);
    assert_true(usual > 0);
    assert_true(read_right(sample_path(), "collective", READS_HALF) > usual);
    for (behaviour b = READS_NOTHING; b <= COUNTS_UNREAD_BYTES; b++) {
        assert_int_equal(read_right(sample_path(), "collective", b), usual);
    }
    assert_int_equal(read_right(sample_path(), "collective", FAILS_TO_OPEN), 0);
}

static void mpi_io_is_given_the_real_path(void **state) {
    (void)state;
    char real[PATH_MAX];
    assert_non_null(realpath(sample_path(), real));
    for (size_t i = 0; i < COUNT_OF(mpi_backends); i++) {
        mpi_io.path[0] = '\0';
        read_right(sample_path(), mpi_backends[i], SOUND);
        assert_true(test_sum(strcmp(mpi_io.path, real) == 0) > 0);
        assert_int_equal(read_right(scratch_file("a:b.h5", write_sample), mpi_backends[i], SOUND),
                         0);
    }
}

static void nfs_is_not_read_through_mpi_io(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(mpi_backends); i++) {
        assert_int_equal(read_right(sample_path(), mpi_backends[i], IS_ON_NFS), 0);
    }
}

/* Both files have the same size, and each has zeros where the other has the values. */
static void write_pair(const char *path, bool swapped) {
    int32_t *values = sample_values(SAMPLE_SIZE);
    int32_t *zeros = test_allocate(SAMPLE_SIZE, sizeof *zeros);
    hid_t file = create_file(path);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, SAMPLE_SIZE, swapped ? zeros : values);
    write_vector(file, "other", H5T_NATIVE_INT32, SAMPLE_SIZE, swapped ? values : zeros);
    close_file(file);
    free(zeros);
    free(values);
}

static void a_file_replaced_under_mpi_io_is_read_as_it_was_opened(void **state) {
    (void)state;
    if (test_rank() == 0) {
        write_pair(scratch_path("original.h5"), false);
        write_pair(scratch_path("swapped.h5"), true);
    }
    const char *path = scratch_path("replaced.h5");
    for (size_t i = 0; i < 2 * COUNT_OF(mpi_backends); i++) {
        put_in_place(MPI_COMM_WORLD, "original.h5", path);
        usleep(20000); /* a tick of the file system's clock */
        read_right(path, mpi_backends[i / 2],
                   i % 2 ? OPENS_A_REPLACEMENT : OPENS_A_PASSING_REPLACEMENT);
    }
}

static void few_mpi_files_stay_open_however_many_files_are(void **state) {
    (void)state;
    enum { MOST_FILES = 131 };
    static const size_t counts[] = {36, MOST_FILES};
    static const uint64_t bounds[] = {32, 128 + 1};
    for (size_t b = 0; b < COUNT_OF(mpi_backends); b++) {
        h5reader *reader = test_reader("backend=%s,aggregators=1", mpi_backends[b]);
        h5reader_file *files[MOST_FILES] = {NULL};
        mpi_io.most_open_files = 0;
        for (size_t i = 0; i < counts[b]; i++) {
            files[i] = h5reader_open_file(reader, sample_path());
            if (b == 0 || i + 1 == counts[b]) {
                assert_ok(read_own_rows(files[i]));
            }
        }
        mpi_io.reads = 0;
        assert_ok(read_own_rows(files[0]));
        assert_true(test_sum(mpi_io.reads) > 0);
        assert_between(mpi_io.most_open_files, 0, bounds[b]);
        for (size_t i = 0; i < counts[b]; i++) {
            h5reader_close_file(files[i]);
        }
        h5reader_destroy(reader);
        assert_int_equal(mpi_io.open_files, 0);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_at_its_descriptor_limit_strands_nobody),
        cmocka_unit_test(what_mpi_io_leaves_unread_is_still_read),
        cmocka_unit_test(mpi_io_is_given_the_real_path),
        cmocka_unit_test(nfs_is_not_read_through_mpi_io),
        cmocka_unit_test(a_file_replaced_under_mpi_io_is_read_as_it_was_opened),
        cmocka_unit_test(few_mpi_files_stay_open_however_many_files_are),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
