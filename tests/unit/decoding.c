/* Unshuffling, checksums and number conversion. */
#include "codec/bit_transpose.h"
#include "codec/built_in.h"
#include "codec/shuffle.h"
#include "decode/numbers.h"
#include "support.h"

#include <math.h>

static void both_ways_of_unshuffling_rebuild_any_part(void **state) {
    (void)state;
    enum { COUNT = 100, WIDEST = 17 };
    test_random random = {1};
    unsigned char plain[COUNT * WIDEST];
    unsigned char planes[COUNT * WIDEST];
    unsigned char out[COUNT * WIDEST + 1];
    for (size_t width = 1; width <= WIDEST; width++) {
        for (size_t i = 0; i < COUNT * width; i++) {
            plain[i] = planes[i % width * COUNT + i / width] = (unsigned char)random_next(&random);
        }
        for (size_t trial = 0; trial < 100; trial++) {
            size_t first = random_below(&random, COUNT);
            size_t count = random_between(&random, 0, COUNT - first);
            memset(out, 0xAA, sizeof out);
            (trial % 2 == 0 ? unshuffle : unshuffle_portably)(planes + first, COUNT, width, count,
                                                              out);
            assert_memory_equal(out, plain + first * width, count * width);
            assert_int_equal(out[count * width], 0xAA);
        }
    }
}

static void transposed_bits_are_rebuilt_at_any_size(void **state) {
    (void)state;
    enum { MOST = 8 * 300, WIDEST = 9 };
    static unsigned char plain[MOST * WIDEST];
    static unsigned char rows[MOST * WIDEST];
    static unsigned char scratch[MOST * WIDEST];
    static unsigned char out[MOST * WIDEST + 1];
    test_random random = {1};
    for (size_t trial = 0; trial < 60; trial++) {
        size_t width = 1 + trial % WIDEST;
        size_t count = 8 * random_between(&random, 1, trial % 2 == 0 ? 20 : MOST / 8);
        memset(rows, 0, sizeof rows);
        for (size_t i = 0; i < count * width; i++) {
            plain[i] = (unsigned char)random_next(&random);
            for (size_t bit = 0; bit < 8; bit++) {
                size_t place = (i % width * 8 + bit) * count + i / width;
                rows[place / 8] |= (unsigned char)((plain[i] >> bit & 1) << place % 8);
            }
        }
        memset(out, 0xAA, sizeof out);
        untranspose_bits(rows, count, width, scratch, out);
        assert_memory_equal(out, plain, count * width);
        assert_int_equal(out[count * width], 0xAA);
    }
}

static void the_checksum_keeps_all_ones_apart_from_zero(void **state) {
    (void)state;
    static unsigned char data[300001];
    assert_int_equal(fletcher32(data, sizeof data), 0);
    memset(data, 0xFF, sizeof data);
    assert_int_equal(fletcher32(data, sizeof data - 1), 0xFFFFFFFF);
    assert_int_equal(fletcher32((const unsigned char[]){1, 2, 3}, 3), 0x05040402);
}

static h5reader_status convert_one(number_format from, const void *value, h5reader_type to,
                                   void *out) {
    size_t failed = 0;
    return convert_numbers(from, format_of(to), (value_run){value, 0, out, 0, 1}, &failed);
}

/* The limits of each type, and their neighbours, into each integer type. */
static void an_integer_converts_exactly_if_it_fits(void **state) {
    (void)state;
    for (unsigned bit = 0; bit <= 64; bit++) {
        for (unsigned variant = 0; variant < 4; variant++) {
            uint64_t magnitude = (bit < 64 ? UINT64_C(1) << bit : 0) - variant % 2;
            bool negative = variant >= 2 && magnitude - 1 <= INT64_MAX;
            uint64_t value = negative ? ~magnitude + 1 : magnitude;
            number_format from = format_of(negative ? H5READER_INT64 : H5READER_UINT64);
            for (h5reader_type to = H5READER_INT8; to <= H5READER_UINT64; to++) {
                bool is_signed = to < H5READER_UINT8;
                uint64_t most = UINT64_MAX >> (64 - 8 * h5reader_type_size(to) + is_signed);
                bool fits = negative ? is_signed && magnitude - 1 <= most : magnitude <= most;
                uint64_t out = 0;
                assert_int_equal(convert_one(from, &value, to, &out),
                                 fits ? H5READER_OK : H5READER_ERROR_CONVERSION);
                assert_true(!fits || load_integer(format_of(to), &out) == value);
            }
        }
    }
}

static void a_float_becomes_an_integer_only_if_it_is_one(void **state) {
    (void)state;
    number_format from = format_of(H5READER_FLOAT64);
    const double misfits[] = {0.5, -1e-300, NAN, INFINITY, 0x1p63, -0x1.0000000000001p63};
    int64_t out = 0;
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        assert_fails(convert_one(from, &misfits[i], H5READER_INT64, &out),
                     H5READER_ERROR_CONVERSION, "does not fit int64");
    }
    assert_ok(convert_one(from, &(double){-0x1p63}, H5READER_INT64, &out));
    assert_true(out == INT64_MIN);
    assert_fails(convert_one(from, &(double){1e39}, H5READER_FLOAT32, &out),
                 H5READER_ERROR_CONVERSION, "does not fit float32");
}

static void every_half_float_has_its_value(void **state) {
    (void)state;
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        int exponent = (int)(bits >> 10 & 31);
        double fraction = bits & 1023;
        double expected =
            exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
        if (exponent == 31) {
            expected = fraction == 0 ? INFINITY : NAN;
        }
        double out = 0;
        uint16_t swapped = __builtin_bswap16((uint16_t)bits);
        assert_ok(
            convert_one((number_format){NUMBER_FLOAT, 2, true}, &swapped, H5READER_FLOAT64, &out));
        assert_true(isnan(expected) ? isnan(out) : out == (bits >= 0x8000 ? -expected : expected));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ways_of_unshuffling_rebuild_any_part),
        cmocka_unit_test(transposed_bits_are_rebuilt_at_any_size),
        cmocka_unit_test(the_checksum_keeps_all_ones_apart_from_zero),
        cmocka_unit_test(an_integer_converts_exactly_if_it_fits),
        cmocka_unit_test(a_float_becomes_an_integer_only_if_it_is_one),
        cmocka_unit_test(every_half_float_has_its_value),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
