/* The pages that the file driver keeps for HDF5's small reads. */
#include "hdf5/page_cache.h"
#include "support.h"

#include <h5reader/layer.h>
#include <string.h>

enum { FILE_BYTES = 20 * SMALLEST_PAGE_BYTES + 77, LONGEST = 3000 };

typedef struct {
    uint64_t size, latency, nanoseconds_a_byte;
    uint64_t requests, bytes;
    bool broken;
} fake_file;

static unsigned char byte_at(uint64_t offset) {
    return (unsigned char)(offset % 251);
}

static h5reader_status read_fake(void *context, h5reader_extent e, uint64_t *nanoseconds) {
    fake_file *file = context;
    file->requests++;
    file->bytes += e.bytes;
    *nanoseconds = file->latency + e.bytes * file->nanoseconds_a_byte;
    memset(e.out, 0xff, e.bytes);
    if (file->broken || e.offset + e.bytes > file->size) {
        return h5reader_fail(H5READER_ERROR_IO, "short read");
    }
    for (uint64_t i = 0; i < e.bytes; i++) {
        ((unsigned char *)e.out)[i] = byte_at(e.offset + i);
    }
    return H5READER_OK;
}

static h5reader_status read_checked(page_cache *cache, fake_file *file, uint64_t offset,
                                    uint64_t bytes) {
    unsigned char out[LONGEST];
    h5reader_status status =
        page_cache_read(cache, file->size, (h5reader_extent){offset, bytes, out}, read_fake, file);
    for (uint64_t i = 0; status == H5READER_OK && i < bytes; i++) {
        assert_int_equal(out[i], byte_at(offset + i));
    }
    return status;
}

static void a_piece_is_right_or_an_error_even_after_failed_reads(void **state) {
    (void)state;
    page_cache cache = {0};
    page_cache_start(&cache, true);
    test_random random = {test_first_seed()};
    for (int i = 0; i < 20000; i++) {
        fake_file file = {.size = FILE_BYTES,
                          .latency = i < 10000 ? 100000 : 0,
                          .broken = random_one_in(&random, 5)};
        uint64_t offset = random_below(&random, FILE_BYTES);
        uint64_t bytes = random_below(&random, random_one_in(&random, 4) ? LONGEST : 600);
        bool fails = read_checked(&cache, &file, offset, bytes) != H5READER_OK;
        assert_between(file.requests, 0, 1);
        assert_int_equal(fails, offset + bytes > FILE_BYTES || (file.broken && file.requests > 0));
    }
    page_cache_free(&cache);
}

static void neighbours_share_a_request_and_a_busy_page_stays(void **state) {
    (void)state;
    page_cache cache = {0};
    page_cache_start(&cache, true);
    fake_file file = {.size = FILE_BYTES};
    for (uint64_t offset = 0; offset + 64 <= FILE_BYTES; offset += 64) {
        assert_ok(read_checked(&cache, &file, offset, 64));
        assert_ok(read_checked(&cache, &file, 8, 40));
    }
    assert_int_equal(file.requests, 21);
    page_cache_free(&cache);
}

/* One piece in every 64 KiB. Gives the most that the cache held. */
static uint64_t read_scattered(fake_file *file, bool is_file) {
    page_cache cache = {0};
    page_cache_start(&cache, is_file);
    uint64_t most = 0;
    for (uint64_t offset = 0; offset < file->size; offset += 65536) {
        assert_ok(read_checked(&cache, file, offset, 512));
        uint64_t held = 0;
        for (size_t i = 0; i < CACHED_STRETCHES; i++) {
            held += cache.stretches[i].extent.end - cache.stretches[i].extent.begin;
        }
        most = held > most ? held : most;
    }
    page_cache_free(&cache);
    return most;
}

static void pages_grow_with_the_latency_and_shrink_with_the_bandwidth(void **state) {
    (void)state;
    enum { SIZE = 32 << 20, PIECES = SIZE / 65536 };
    fake_file near = {.size = SIZE, .latency = 20000};
    read_scattered(&near, false);
    assert_int_equal(near.bytes, PIECES * SMALLEST_PAGE_BYTES);

    fake_file far = {.size = SIZE, .latency = 10000000, .nanoseconds_a_byte = 1};
    assert_between(read_scattered(&far, false), LARGEST_PAGE_BYTES, MOST_CACHED_BYTES);
    assert_int_equal(far.requests, 1 + SIZE / LARGEST_PAGE_BYTES);

    /* At 1 MB/s, a request's latency is worth 10 kB. */
    fake_file thin = {.size = SIZE, .latency = 10000000, .nanoseconds_a_byte = 1000};
    read_scattered(&thin, true);
    assert_between(thin.bytes, 1, LARGEST_PAGE_BYTES + PIECES * 16384);
}

static void pages_grow_again_after_a_request_that_met_a_cache(void **state) {
    (void)state;
    page_cache cache = {0};
    page_cache_start(&cache, true);
    fake_file file = {.size = 32 << 20};
    for (uint64_t offset = 0; offset < file.size; offset += 65536) {
        file.latency = offset == 0 ? 1000 : 10000000;
        assert_ok(read_checked(&cache, &file, offset, 512));
    }
    assert_int_equal(file.requests, 4 + file.size / LARGEST_PAGE_BYTES);
    page_cache_free(&cache);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_piece_is_right_or_an_error_even_after_failed_reads),
        cmocka_unit_test(neighbours_share_a_request_and_a_busy_page_stays),
        cmocka_unit_test(pages_grow_with_the_latency_and_shrink_with_the_bandwidth),
        cmocka_unit_test(pages_grow_again_after_a_request_that_met_a_cache),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
