/* What the library promises to a backend that a user registers, and asks of it. */
#include "sample.h"

#include <h5reader/backend.h>
#include <string.h>

typedef enum {
    DELEGATE,
    NUMBER_POSITIONS,
    LEAVE_ONE_OUT,
    DELIVER_TOO_MANY,
    FAIL_ON_LAST_RANK
} conduct;

static struct {
    conduct conduct;
    int bid;
    bool fails_to_open;
    int opened, closed, reads, batches, datasets_opened, datasets_closed, access_lists;
    h5reader_range ranges[8];
    uint64_t range_count;
} spy;

static h5reader_status spy_open(void *context, h5reader_file *file, void **state) {
    assert_ptr_equal(context, &spy);
    *state = h5reader_open_delegate(file, "aggregating");
    if (spy.fails_to_open && is_last_rank()) {
        return h5reader_fail(H5READER_ERROR_IO, "the tape is not mounted");
    }
    spy.opened++;
    return H5READER_OK;
}

/* Backwards, one at a time, each element as its position. */
static h5reader_status deliver_positions(h5reader_request *request, uint64_t first) {
    h5reader_status status = H5READER_OK;
    for (uint64_t position = request->size; status == H5READER_OK && position-- > first;) {
        status = h5reader_deliver(request, position, 1, &(int32_t){(int32_t)position});
    }
    return status;
}

static h5reader_status spy_read(void *state, h5reader_request *request) {
    spy.reads++;
    spy.range_count = h5reader_request_range_count(request, 0);
    for (uint64_t i = 0; i < spy.range_count && i < COUNT_OF(spy.ranges); i++) {
        spy.ranges[i] = h5reader_request_range(request, 0, i);
    }
    if (spy.conduct == DELIVER_TOO_MANY) {
        return h5reader_deliver(request, request->size - 1, 2, (int32_t[]){0, 0});
    }
    if (spy.conduct == FAIL_ON_LAST_RANK && is_last_rank()) {
        return h5reader_fail(H5READER_ERROR_IO, "the tape broke");
    }
    return spy.conduct == DELEGATE ? h5reader_delegate_read(state, &request, 1)
                                   : deliver_positions(request, spy.conduct == LEAVE_ONE_OUT);
}

static h5reader_status spy_read_many(void *state, h5reader_request *const *requests, size_t count) {
    spy.batches++;
    return h5reader_delegate_read(state, requests, count);
}

static void spy_close(void *state) {
    (void)state;
    spy.closed++;
}

static int spy_priority(void *context, const h5reader_site *site) {
    (void)context;
    assert_int_equal(site->rank_count, test_rank_count());
    assert_string_equal(site->path, sample_path());
    return spy.bid;
}

static h5reader_status spy_set_file_access(void *context, h5reader_hid file_access) {
    (void)context;
    spy.access_lists++;
    assert_hdf5(H5Pset_fapl_stdio(file_access));
    return H5READER_OK;
}

static h5reader_status spy_open_dataset(void *state, const h5reader_dataset *dataset) {
    (void)state;
    assert_non_null(h5reader_describe(dataset));
    spy.datasets_opened++;
    return H5READER_OK;
}

static void spy_close_dataset(void *state, const h5reader_dataset *dataset) {
    (void)state;
    (void)dataset;
    spy.datasets_closed++;
}

static const char *never_available(void *context, const h5reader *reader) {
    (void)context;
    (void)reader;
    return "no tape drive";
}

/* "oldest" has the same table, but a struct_size that hides all the optional slots. */
static int register_backends(void **state) {
    h5reader_backend table = {sizeof table,      spy_open,     spy_read, spy_read_many,
                              spy_close,         spy_priority, NULL,     spy_open_dataset,
                              spy_close_dataset, NULL,         NULL,     NULL};
    assert_ok(h5reader_register_backend("spy", &table, &spy));
    table.priority = NULL;
    table.set_file_access = spy_set_file_access;
    assert_ok(h5reader_register_backend("stdio", &table, &spy));
    table.unavailable = never_available;
    table.fallback = "aggregating";
    assert_ok(h5reader_register_backend("tape", &table, &spy));
    table.struct_size = offsetof(h5reader_backend, read_many);
    assert_ok(h5reader_register_backend("oldest", &table, &spy));
    return sample_setup(state);
}

static h5reader_dataset *open_with(const char *backend, conduct wanted) {
    memset(&spy, 0, sizeof spy);
    spy.conduct = wanted;
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    assert_string_equal(h5reader_backend_name(file), backend);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    h5reader_close_file(file);
    return column;
}

static void a_backend_gets_a_canonical_selection(void **state) {
    (void)state;
    const h5reader_range asked[] = {{50, 52}, {9, 9}, {3, 6}, {4, 7}, {50, 51}};
    const h5reader_range canonical[] = {{3, 7}, {50, 52}};
    h5reader_dataset *column = open_with("oldest", NUMBER_POSITIONS);
    h5reader_selection *selection = h5reader_select_ranges(asked, COUNT_OF(asked));
    double out[9];
    assert_ok(h5reader_read_selection(column, selection, H5READER_FLOAT64, out, sizeof out));
    assert_int_equal(spy.range_count, 2);
    assert_memory_equal(spy.ranges, canonical, sizeof canonical);
    assert_memory_equal(out, ((double[]){4, 5, 0, 1, 2, 1, 2, 3, 4}), sizeof out);
    h5reader_selection_free(selection);
    h5reader_close_dataset(column);
}

static void a_backend_is_called_once_whatever_is_selected(void **state) {
    (void)state;
    h5reader_dataset *column = open_with("oldest", DELEGATE);
    assert_ok(sample_read(column, 0, 0));
    assert_int_equal(spy.reads, 1);
    assert_ok(sample_read_comb(column, 0, 1, 3, test_rank() == 0 ? SAMPLE_SIZE : 0));
    assert_int_equal(spy.reads, 2);
    h5reader_close_dataset(column);
}

static void a_backend_never_sees_an_invalid_selection(void **state) {
    (void)state;
    h5reader_dataset *column = open_with("oldest", DELEGATE);
    assert_fails(sample_read(column, 0, SAMPLE_SIZE + is_last_rank()), H5READER_ERROR_BOUNDS, NULL);
    assert_true(spy.range_count == 0 || spy.ranges[0].end <= SAMPLE_SIZE);
    assert_int_equal(test_max((uint64_t)spy.reads), spy.reads);
    h5reader_close_dataset(column);
}

static void read_batch_of_all_columns(const char *backend) {
    memset(&spy, 0, sizeof spy);
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_selection *one = h5reader_select_strided(600, 601, 1);
    int32_t out[5];
    h5reader_read reads[COUNT_OF(out)];
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        reads[i] = (h5reader_read){
            test_dataset(file, sample_columns[i]), one, H5READER_INT32, out + i, 4, 0};
    }
    assert_ok(h5reader_read_many(file, reads, COUNT_OF(reads)));
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        assert_int_equal(out[i], sample_value(600));
        h5reader_close_dataset(reads[i].dataset);
    }
    h5reader_selection_free(one);
    h5reader_close_file(file);
}

static void optional_slots_are_called_in_pairs(void **state) {
    (void)state;
    read_batch_of_all_columns("spy");
    assert_true(spy.batches == 1 && spy.reads == 0);
    assert_true(spy.opened == 1 && spy.closed == 1);
    assert_true(spy.datasets_opened == 5 && spy.datasets_closed == 5);
}

static void slots_past_struct_size_get_their_defaults(void **state) {
    (void)state;
    read_batch_of_all_columns("oldest");
    assert_true(spy.batches == 0 && spy.reads == 4);
    assert_true(spy.closed == 0 && spy.datasets_opened == 0 && spy.access_lists == 0);
}

static void a_backend_chooses_its_file_driver(void **state) {
    (void)state;
    read_batch_of_all_columns("stdio");
    assert_int_equal(spy.access_lists, 1);
}

static void a_backend_must_deliver_exactly_the_selection(void **state) {
    (void)state;
    int32_t out[10];
    h5reader_dataset *column = open_with("oldest", LEAVE_ONE_OUT);
    assert_int_not_equal(read_range(column, 0, 10, H5READER_INT32, out, sizeof out), H5READER_OK);
    assert_message_has("oldest");
    spy.conduct = DELIVER_TOO_MANY;
    assert_fails(read_range(column, 0, 10, H5READER_INT32, out, sizeof out), H5READER_ERROR_BOUNDS,
                 "delivered");
    h5reader_close_dataset(column);
}

static void a_backends_failure_reaches_every_rank(void **state) {
    (void)state;
    int32_t out[10];
    h5reader_dataset *column = open_with("oldest", FAIL_ON_LAST_RANK);
    assert_fails(read_range(column, 0, 10, H5READER_INT32, out, sizeof out), H5READER_ERROR_IO,
                 "the tape broke");
    assert_message_has("contiguous");
    h5reader_close_dataset(column);

    memset(&spy, 0, sizeof spy);
    spy.fails_to_open = true;
    h5reader *reader = test_reader("backend=spy");
    assert_refused(h5reader_open_file(reader, sample_path()), H5READER_ERROR_IO, "not mounted");
    assert_int_equal(spy.closed, spy.opened);
    h5reader_destroy(reader);
}

static void a_registered_backend_may_win_the_bidding(void **state) {
    (void)state;
    static const int bids[] = {51, -1};
    for (size_t i = 0; i < COUNT_OF(bids); i++) {
        memset(&spy, 0, sizeof spy);
        spy.bid = bids[i];
        h5reader_file *file = test_open(sample_path(), "backend=auto,file_system=local");
        assert_string_equal(h5reader_backend_name(file), bids[i] > 0 ? "spy" : "serial");
        h5reader_close_file(file);
    }
}

static void an_unavailable_backend_falls_back_with_its_reason(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=tape");
    assert_string_equal(h5reader_backend_name(file), "aggregating");
    assert_contains(h5reader_fallback_reason(file), "no tape drive");
    h5reader_close_file(file);

    h5reader *reader = h5reader_create("backend=tape,strict=true");
    assert_refused(h5reader_open_file(reader, sample_path()), H5READER_ERROR_UNSUPPORTED,
                   "no tape drive");
    h5reader_destroy(reader);
}

static void a_bad_registration_is_refused(void **state) {
    (void)state;
    h5reader_backend table = {.struct_size = sizeof table, .open_file = spy_open};
    assert_fails(h5reader_register_backend("new", &table, NULL), H5READER_ERROR_ARGUMENT,
                 "read_selection");
    table.read_selection = spy_read;
    static const char *const names[] = {"spy", "serial", "auto",
                                        "",    "a,b",    "a_name_of_thirty_two_characters_"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(h5reader_register_backend(names[i], &table, NULL), H5READER_ERROR_ARGUMENT,
                     names[i]);
    }
    table.struct_size = 0;
    assert_fails(h5reader_register_backend("new", &table, NULL), H5READER_ERROR_ARGUMENT,
                 "struct_size");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backend_gets_a_canonical_selection),
        cmocka_unit_test(a_backend_is_called_once_whatever_is_selected),
        cmocka_unit_test(a_backend_never_sees_an_invalid_selection),
        cmocka_unit_test(optional_slots_are_called_in_pairs),
        cmocka_unit_test(slots_past_struct_size_get_their_defaults),
        cmocka_unit_test(a_backend_chooses_its_file_driver),
        cmocka_unit_test(a_backend_must_deliver_exactly_the_selection),
        cmocka_unit_test(a_backends_failure_reaches_every_rank),
        cmocka_unit_test(a_registered_backend_may_win_the_bidding),
        cmocka_unit_test(an_unavailable_backend_falls_back_with_its_reason),
        cmocka_unit_test(a_bad_registration_is_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, register_backends);
}
