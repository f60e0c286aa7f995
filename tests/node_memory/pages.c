/* Shared pages that have no memory behind them are found without a signal. */
#include "base/linux.h"
#include "support.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Touching a page past a file's end raises SIGBUS, just as a page of a full /dev/shm does. */
static void committing_fails_where_touching_would_raise_sigbus(void **state) {
    (void)state;
    const size_t page = page_bytes();
    int file = open(scratch_path("pages"), O_RDWR | O_CREAT, 0600);
    assert_int_equal(ftruncate(file, (off_t)(2 * page)), 0);
    void *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_true(pages != MAP_FAILED);
    assert_true(commit_pages(pages, 2 * page));
    assert_false(commit_pages(pages, 4 * page));
    munmap(pages, 4 * page);
    close(file);
}

static void more_than_the_machine_has_does_not_fit(void **state) {
    (void)state;
    assert_false(shared_memory_fits((size_t)1 << 50));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(committing_fails_where_touching_would_raise_sigbus),
        cmocka_unit_test(more_than_the_machine_has_does_not_fit),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
