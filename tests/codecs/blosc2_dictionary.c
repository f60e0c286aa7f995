/* A Blosc2 array frame with a zstd dictionary. The plugin reads one, but cannot be made to write
 * it. */
#include "sample.h"

#include <stdlib.h>

#if __has_include(<b2nd.h>) /* it is linted without Blosc2 too */
/* CMocka has a function of this name too. */
#define print_error blosc2_print_error
#include <b2nd.h>

enum { FILTER_BLOSC2 = 32026, SIZE = 200000, BLOCK = 10000 };

static int32_t value_at(int32_t index) {
    return index / 7 % 1000;
}

static void write_frame(const char *path) {
    int32_t *values = test_allocate(SIZE, sizeof *values);
    for (int32_t i = 0; i < SIZE; i++) {
        values[i] = value_at(i);
    }
    blosc2_init();
    blosc2_cparams compression = BLOSC2_CPARAMS_DEFAULTS;
    compression.typesize = sizeof *values;
    compression.compcode = BLOSC_ZSTD;
    compression.use_dict = 1;
    b2nd_context_t *context =
        b2nd_create_ctx(&(blosc2_storage){.contiguous = true, .cparams = &compression}, 1,
                        (int64_t[]){SIZE}, (int32_t[]){SIZE}, (int32_t[]){BLOCK}, NULL, 0, NULL, 0);
    b2nd_array_t *array = NULL;
    assert_int_equal(b2nd_from_cbuffer(context, &array, values, SIZE * sizeof *values), 0);
    uint8_t *bytes = NULL;
    int64_t size = 0;
    bool needs_free = false;
    assert_true(blosc2_schunk_get_chunk(array->sc, 0, &bytes, &needs_free) > 0);
    assert_true(bytes[BLOSC2_CHUNK_BLOSC2_FLAGS] & BLOSC2_USEDICT);
    free(needs_free ? bytes : NULL);
    assert_int_equal(b2nd_to_cframe(array, &bytes, &size, &needs_free), 0);

    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){SIZE}, 0);
    assert_hdf5(H5Pset_filter(creation, FILTER_BLOSC2, H5Z_FLAG_OPTIONAL, 0, NULL));
    write_dataset(file, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, NULL);
    write_raw_chunk(file, "x", 0, 0, bytes, (size_t)size);
    H5Pclose(creation);
    close_file(file);
    free(needs_free ? bytes : NULL);
    b2nd_free(array);
    b2nd_free_ctx(context);
    free(values);
}

static void a_frame_with_a_dictionary_reads_in_part_and_whole(void **state) {
    (void)state;
    static const h5reader_range ranges[] = {{3 * BLOCK - 5, 3 * BLOCK + 5}, {0, SIZE}};
    static int32_t out[SIZE];
    h5reader_file *file = test_open(scratch_file("frame.h5", write_frame), "backend=serial");
    h5reader_dataset *x = test_dataset(file, "x");
    for (size_t r = 0; r < COUNT_OF(ranges); r++) {
        assert_ok(read_range(x, ranges[r].begin, ranges[r].end, H5READER_INT32, out, sizeof out));
        for (uint64_t i = ranges[r].begin; i < ranges[r].end; i++) {
            assert_int_equal(out[i - ranges[r].begin], value_at((int32_t)i));
        }
    }
    h5reader_close_dataset(x);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_with_a_dictionary_reads_in_part_and_whole)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
#endif
