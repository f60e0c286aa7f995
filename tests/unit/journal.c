/* Replaying rank 0's reads on a rank whose own reads differ. */
#include "hdf5/journal.h"
#include "support.h"

/* Enough that searching the whole journal for each read would not end. */
enum { ENTRIES = 300000, FILE_SIGNATURE = 77 };

static bool replays(journal *j, journal_key key, uint64_t *value) {
    bool found = false;
    assert_ok(journal_replay(j, key, value, &found));
    return found;
}

static void reads_are_found_in_any_order_and_others_are_not(void **state) {
    (void)state;
    journal j = {0};
    for (uint64_t i = 0; i < ENTRIES; i++) {
        assert_ok(journal_record(&j, (journal_key){FILE_SIGNATURE, 16 * i, sizeof i}, &i));
    }
    for (uint64_t i = ENTRIES; i-- > 0;) {
        uint64_t value[2] = {0};
        assert_true(replays(&j, (journal_key){FILE_SIGNATURE, 16 * i, 8}, value));
        assert_int_equal(value[0], i);
        assert_false(replays(&j, (journal_key){FILE_SIGNATURE, 16 * i, 16}, value));
        assert_false(replays(&j, (journal_key){FILE_SIGNATURE ^ 16, 16 * i, 8}, value));
    }
    journal_free(&j);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_are_found_in_any_order_and_others_are_not),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
