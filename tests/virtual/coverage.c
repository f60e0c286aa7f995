/* The bits that say which positions a mapping has supplied, against one flag for each position. */
#include "plan/coverage.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { FIRST_POSITION = 1000 };

/* The stride ends with the last position, so that a sanitizer sees any word touched beyond it. */
static void check_stride(stride s, uint64_t covered_before) {
    uint64_t size = s.first + (s.count - 1) * s.step + s.length;
    coverage c = {.positions = {FIRST_POSITION, FIRST_POSITION + size}};
    c.bits = allocate_zeroed(coverage_words(c.positions), sizeof *c.bits);
    assert_non_null(c.bits);
    uint64_t earlier = FIRST_POSITION + covered_before % size;
    coverage_take_run(&c, (h5reader_range){earlier, earlier + 1});

    axis_builder builder = {0};
    axis runs;
    s.first += FIRST_POSITION;
    axis_builder_add(&builder, s);
    assert_int_equal(axis_builder_finish(&builder, c.positions.end, &runs), H5READER_OK);
    bool is_free = earlier < s.first || (earlier - s.first) % s.step >= s.length;
    assert_int_equal(coverage_take_all(&c, &(region){.axis_count = 1, .axes = &runs}), is_free);
    assert_int_equal(c.covered, 1 + (is_free ? s.count * s.length : 0));

    for (uint64_t i = c.positions.begin; i < c.positions.end; i++) {
        bool is_taken = is_free && i >= s.first && (i - s.first) % s.step < s.length;
        assert_int_equal(coverage_skip(&c, i, 1), is_taken || i == earlier);
    }
    axis_free_arrays(&runs);
    free(c.bits);
}

static void a_stride_is_covered_whole_or_not_at_all(void **state) {
    (void)state;
    uint64_t turn = 0;
    for (uint64_t step = 2; step <= 34; step++) {
        for (uint64_t length = 1; length < step; length++) {
            for (uint64_t first = 0; first <= 64; first++, turn++) {
                check_stride((stride){first, length, step, 1 + turn % (256 / step)}, turn * 37);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stride_is_covered_whole_or_not_at_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
