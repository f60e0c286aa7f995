/* A group's collective calls, on more ranks than one level of its tree holds. */
#include "support.h"

#include "mpi/group.h"

#include <stdlib.h>
#include <string.h>

static rank_group *open_world(void) {
    rank_group *group = NULL;
    assert_ok(group_open(H5READER_MPI_FAMILY, H5READER_COMM_TO_INT(MPI_COMM_WORLD), &group,
                         &(const char *){NULL}));
    return group;
}

static void one_call_carries_words_and_the_bytes_of_rank_0(void **state) {
    (void)state;
    rank_group *group = open_world();
    uint64_t calls = group_call_count(group);
    uint64_t most[] = {(uint64_t)test_rank(), UINT64_MAX - (uint64_t)test_rank()};
    char text[16] = "";
    size_t size = test_rank() == 0 ? strlen(strcpy(text, "shared")) + 1 : 0;
    assert_ok(group_agree_with(group, H5READER_OK, 7, most, 2, text, sizeof text, &size));
    assert_true(most[0] == (uint64_t)test_rank_count() - 1 && most[1] == UINT64_MAX);
    assert_string_equal(text, "shared");
    assert_int_equal(group_call_count(group), calls + 1);
    group_close(group);
}

static void a_gather_joins_any_sizes_in_the_order_of_the_ranks(void **state) {
    (void)state;
    rank_group *group = open_world();
    for (size_t scale = 0; scale <= 10000; scale = 100 * scale + (scale == 0)) {
        size_t size = scale * (size_t)(test_rank() % 3);
        unsigned char *own = memset(test_allocate(size, 1), test_rank(), size);
        unsigned char *all = NULL;
        size_t total = 0;
        assert_ok(group_gather(group, H5READER_OK, 0, own, size, (void **)&all, &total));
        size_t next = 0;
        for (int rank = 0; rank < test_rank_count(); rank++) {
            for (size_t end = next + scale * (size_t)(rank % 3); next < end; next++) {
                assert_int_equal(all[next], rank);
            }
        }
        assert_int_equal(total, next);
        free(all);
        free(own);
    }
    group_close(group);
}

static void the_lowest_real_failure_beats_consequences_and_mismatches(void **state) {
    (void)state;
    rank_group *group = open_world();
    int rank = test_rank();
    assert_fails(group_agree(group, H5READER_OK, is_last_rank()), H5READER_ERROR_MISMATCH, "ranks");
    h5reader_status status =
        rank == 1 || rank >= 16 ? FAIL(H5READER_ERROR_IO, "lost") : H5READER_OK;
    last_failure()->is_consequence = rank == 1;
    assert_fails(group_agree(group, status, (uint64_t)rank), H5READER_ERROR_IO, "rank 16: lost");
    group_close(group);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_carries_words_and_the_bytes_of_rank_0),
        cmocka_unit_test(a_gather_joins_any_sizes_in_the_order_of_the_ranks),
        cmocka_unit_test(the_lowest_real_failure_beats_consequences_and_mismatches),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
