/* What views and open datasets cost in requests, HDF5 handles and memory. */
#include "backends/file_handle.h"
#include "tree_file.h"

static void check_zone(h5reader_dataset *x, int32_t zone) {
    int32_t value = -1;
    assert_ok(h5reader_read_rows(x, 0, 1, H5READER_INT32, &value, sizeof value));
    assert_int_equal(value, zone);
}

/* Gives the view's requests for metadata. */
static uint64_t look_up_all_zones(h5reader_file *view) {
    char path[ZONE_PATH_CAPACITY];
    h5reader_listing *tree = h5reader_list_tree(view, "zones");
    assert_made(tree);
    assert_int_equal(tree->count, 2 * ZONE_COUNT);
    h5reader_listing_free(tree);
    for (int32_t i = 0; i < ZONE_COUNT; i++) {
        int32_t number = -1;
        assert_ok(h5reader_read_attribute(view, zone_path(i, path), "number", H5READER_INT32,
                                          &number, sizeof number));
        assert_int_equal(number, i);
        h5reader_dataset *x = h5reader_open_dataset(view, path);
        assert_made(x);
        if (i % 2 == 0) {
            check_zone(x, i);
        }
        h5reader_close_dataset(x);
    }
    assert_refused(h5reader_open_dataset(view, "zones/none"), H5READER_ERROR_NOT_FOUND, NULL);
    return test_statistics(view).metadata_requests;
}

static void ranks_share_the_walk_and_then_look_up_without_the_file(void **state) {
    (void)state;
    h5reader_file *file = test_open(tree_path(), "backend=auto");
    h5reader_file *view = h5reader_open_view(file, "zones");
    assert_int_equal(look_up_all_zones(view), 0);

    h5reader *reader = h5reader_create(NULL);
    h5reader_file *alone = h5reader_open_file(reader, tree_path());
    h5reader_listing_free(h5reader_list_tree(alone, "zones"));
    assert_between(test_statistics(file).metadata_requests, 1,
                   test_statistics(alone).metadata_requests);
    h5reader_close_file(alone);
    h5reader_destroy(reader);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void past_its_size_a_view_reads_on_demand(void **state) {
    (void)state;
    for (uint64_t size = 32 << 10; size <= 128 << 10; size += 32 << 10) {
        h5reader_file *file = test_open(tree_path(), "view_size=%lu", (unsigned long)size);
        h5reader_file *view = h5reader_open_view(file, "zones");
        assert_made(view);
        const catalog *held = &view->read_ahead;
        assert_between(held->records.size + held->slot_count * sizeof *held->slots, 0, size);
        assert_true(size < 64 << 10 || catalog_bytes(held) > size - 1024);
        assert_true(look_up_all_zones(view) > 0);
        h5reader_close_file(view);
        h5reader_close_file(file);
    }
}

static uint64_t open_in_hdf5(unsigned kind) {
    return (uint64_t)H5Fget_obj_count(H5F_OBJ_ALL, kind);
}

static void only_a_rank_that_finds_chunks_holds_handles_and_only_so_many(void **state) {
    (void)state;
    enum { COUNT = 3 * ZONE_COUNT };
    static h5reader_dataset *datasets[COUNT];
    char path[ZONE_PATH_CAPACITY];
    h5reader_file *file = test_open(tree_path(), "collective_transfer=false,cache_size=0");
    for (int32_t i = 0; i < COUNT; i += 2) {
        check_zone(datasets[i] = h5reader_open_dataset(file, zone_path(i % ZONE_COUNT, path)),
                   i % ZONE_COUNT);
    }
    assert_int_equal(open_in_hdf5(H5F_OBJ_DATASET), 0);
    for (int32_t i = 1; i < COUNT; i += 2) {
        datasets[i] = h5reader_open_dataset(file, zone_path(i % ZONE_COUNT, path));
    }
    assert_int_equal(open_in_hdf5(H5F_OBJ_FILE), test_rank() == 0);
    for (int32_t i = 0; i < 2 * COUNT; i++) {
        check_zone(datasets[i % COUNT], i % ZONE_COUNT);
    }
    assert_between(open_in_hdf5(H5F_OBJ_DATASET), 0, 256);
    for (int32_t i = 0; i < COUNT; i++) {
        h5reader_close_dataset(datasets[i]);
    }
    h5reader_close_file(file);
    assert_int_equal(open_in_hdf5(H5F_OBJ_ALL), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_the_walk_and_then_look_up_without_the_file),
        cmocka_unit_test(past_its_size_a_view_reads_on_demand),
        cmocka_unit_test(only_a_rank_that_finds_chunks_holds_handles_and_only_so_many),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, tree_setup);
}
