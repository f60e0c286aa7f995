/* Read-ahead on a file system without RWF_NOWAIT, such as FUSE or Lustre. This program stands in
 * for the C library's calls and its clock, so each read takes exactly as long as the test says. */
#include "sample.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static _Atomic uint64_t now, read_nanoseconds, quick_reads_left;

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    if (clock_id != CLOCK_MONOTONIC || read_nanoseconds == 0) {
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    }
    *tp = (struct timespec){(time_t)(now / 1000000000), (long)(now % 1000000000)};
    return 0;
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset) {
    if (quick_reads_left > 0) {
        quick_reads_left--;
    } else {
        now += read_nanoseconds;
    }
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset) {
    return pread(fd, buf, nbytes, offset);
}

ssize_t preadv2(int fp, const struct iovec *iovec, int count, off_t offset, int flags) {
    (void)fp, (void)iovec, (void)count, (void)offset, (void)flags;
    errno = EOPNOTSUPP;
    return -1;
}

ssize_t preadv64v2(int fp, const struct iovec *iovec, int count, off64_t offset, int flags) {
    return preadv2(fp, iovec, count, offset, flags);
}

static uint64_t hints_when_reads_take(uint64_t nanoseconds, uint64_t quick_reads, uint64_t stride) {
    h5reader_file *file = test_open(sample_path(), "backend=serial,threads=1,max_gap=0");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    read_nanoseconds = nanoseconds;
    quick_reads_left = quick_reads;
    assert_ok(sample_read_comb(column, 0, 10, stride, SAMPLE_SIZE));
    read_nanoseconds = 0;
    uint64_t hints = test_statistics(file).read_ahead_hints;
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return hints;
}

static void slow_reads_start_read_ahead_and_quick_ones_do_not(void **state) {
    (void)state;
    assert_int_equal(hints_when_reads_take(2000, 0, 1000), 0);
    assert_between(hints_when_reads_take(200000, 0, 1000), 15, 20);
}

static void a_list_that_turns_cold_halfway_gets_read_ahead(void **state) {
    (void)state;
    assert_between(hints_when_reads_take(200000, 100, 100), 70, 100);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_reads_start_read_ahead_and_quick_ones_do_not),
        cmocka_unit_test(a_list_that_turns_cold_halfway_gets_read_ahead)};
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
