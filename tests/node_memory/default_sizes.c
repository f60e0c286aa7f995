/* The default buffers and cache of a node's ranks stay within a quarter of its memory. */
#include "backends/reader_handle.h"
#include "base/linux.h"
#include "sample.h"

#include <unistd.h>

static uint64_t pretended_memory;

static uint64_t real_memory(void) {
    return smaller((uint64_t)sysconf(_SC_PHYS_PAGES) * page_bytes(),
                   quota_memory("/proc/self/cgroup", "/sys/fs/cgroup"));
}

uint64_t __real_default_memory_limit(uint64_t ranks_in_node);
uint64_t __wrap_default_memory_limit(uint64_t ranks_in_node);

/* Less memory is the same as more ranks to share it. */
uint64_t __wrap_default_memory_limit(uint64_t ranks_in_node) {
    return __real_default_memory_limit(ranks_in_node * divide_up(real_memory(), pretended_memory));
}

static uint64_t held_by_node(const h5reader *reader) {
    return test_sum(reader->settings.buffer_size + reader->settings.cache_size);
}

static void the_rank_with_least_memory_decides_for_all(void **state) {
    (void)state;
    pretended_memory = is_last_rank() ? 8 * MIB : 64 * GIB;
    h5reader *reader = test_reader("backend=collective");
    assert_between(held_by_node(reader), MIB, 2 * MIB);
    h5reader_file *file = h5reader_open_file(reader, sample_path());
    h5reader_dataset *dataset = test_dataset(file, "gzip");
    assert_ok(sample_read(dataset, 0, SAMPLE_SIZE));
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void sizes_that_the_user_gives_are_kept(void **state) {
    (void)state;
    pretended_memory = 8 * MIB;
    h5reader *reader = test_reader("buffer_size=64MiB,cache_size=32MiB");
    assert_int_equal(held_by_node(reader), 96 * MIB * (uint64_t)test_rank_count());
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rank_with_least_memory_decides_for_all),
        cmocka_unit_test(sizes_that_the_user_gives_are_kept),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
