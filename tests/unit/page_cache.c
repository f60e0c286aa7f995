/* The pages that the file driver keeps for HDF5's small reads. */
#include "hdf5/page_cache.h"
#include "support.h"

#include <h5reader/layer.h>
#include <string.h>

enum { FILE_BYTES = 20 * CACHED_PAGE_BYTES + 77, LONGEST = 3000 };

typedef struct {
    uint64_t requests;
    bool broken;
} fake_file;

static unsigned char byte_at(uint64_t offset) {
    return (unsigned char)(offset % 251);
}

static h5reader_status read_fake(void *context, uint64_t offset, uint64_t bytes, void *out) {
    fake_file *file = context;
    file->requests++;
    memset(out, 0xff, bytes);
    if (file->broken || offset + bytes > FILE_BYTES) {
        return h5reader_fail(H5READER_ERROR_IO, "short read");
    }
    for (uint64_t i = 0; i < bytes; i++) {
        ((unsigned char *)out)[i] = byte_at(offset + i);
    }
    return H5READER_OK;
}

static h5reader_status read_checked(page_cache *cache, fake_file *file, uint64_t offset,
                                    uint64_t bytes) {
    unsigned char out[LONGEST];
    h5reader_range piece = {offset, offset + bytes};
    h5reader_status status = page_cache_read(cache, FILE_BYTES, piece, out, read_fake, file);
    for (uint64_t i = 0; status == H5READER_OK && i < bytes; i++) {
        assert_int_equal(out[i], byte_at(offset + i));
    }
    return status;
}

static void a_piece_is_right_or_an_error_even_after_failed_reads(void **state) {
    (void)state;
    static page_cache cache;
    test_random random = {test_first_seed()};
    for (int i = 0; i < 20000; i++) {
        fake_file file = {.broken = random_one_in(&random, 5)};
        uint64_t offset = random_below(&random, FILE_BYTES);
        uint64_t bytes = random_below(&random, random_one_in(&random, 4) ? LONGEST : 600);
        bool fails = read_checked(&cache, &file, offset, bytes) != H5READER_OK;
        assert_between(file.requests, 0, 1);
        assert_int_equal(fails, offset + bytes > FILE_BYTES || (file.broken && file.requests > 0));
    }
}

static void neighbours_share_a_request_and_a_busy_page_stays(void **state) {
    (void)state;
    static page_cache cache;
    fake_file file = {0};
    for (uint64_t offset = 0; offset + 64 <= FILE_BYTES; offset += 64) {
        assert_ok(read_checked(&cache, &file, offset, 64));
        assert_ok(read_checked(&cache, &file, 8, 40));
    }
    assert_int_equal(file.requests, 21);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_piece_is_right_or_an_error_even_after_failed_reads),
        cmocka_unit_test(neighbours_share_a_request_and_a_busy_page_stays),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
