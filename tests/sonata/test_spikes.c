#include "fixtures.h"

typedef struct {
    const char *path;
    uint64_t *ids;
    double *times;
} spike_table;

static spike_table make_table(const spike_variant *variant) {
    const spike_table table = {scratch_path("spikes.h5"),
                               test_allocate(variant->count, sizeof(uint64_t)),
                               test_allocate(variant->count, sizeof(double))};
    ON_RANK_0(write_spike_file(table.path, variant));
    for (size_t row = 0; row < variant->count; row++) {
        table.ids[row] = spike_node(variant, row);
        table.times[row] = spike_time(variant, row);
    }
    return table;
}

static void free_table(spike_table *table) {
    free(table->ids);
    free(table->times);
}

static void check_random_read(const spike_table *table, const spike_variant *variant,
                              h5reader_spike_order declared, uint64_t seed) {
    test_context("%zu spikes, seed %d", variant->count, (int)seed);
    h5reader_file *file = open_with_reader(table->path, seed);
    h5reader_spikes *spikes = h5reader_open_spikes(file, NULL);
    assert_made(spikes);
    h5reader_close_file(file);
    const h5reader_spikes_info *info = h5reader_describe_spikes(spikes);
    assert_string_equal(info->name, variant->flat ? "" : "s");
    assert_string_equal(info->time_units, "ms");
    assert_int_equal(info->size, variant->count);
    assert_int_equal(info->order, declared);

    test_random random = {seed * 10 + (uint64_t)test_rank()};
    const double start = (double)random_below(&random, SPIKE_DURATION);
    const double stop = start + (double)random_below(&random, SPIKE_DURATION / 2);
    id_choice nodes = choose_ids(seed, SPIKE_NODES, SPIKE_NODES + 5);
    check_spikes(spikes, table->ids, table->times, &nodes,
                 random_one_in(&random, 5) ? -INFINITY : start,
                 random_one_in(&random, 5) ? INFINITY : stop);
    free_choice(&nodes);
    h5reader_close_spikes(spikes);
}

static void every_layout_and_order_agrees_with_a_plain_loop(void **state) {
    (void)state;
    static const struct {
        spike_variant variant;
        h5reader_spike_order declared;
    } cases[] = {
        {{"by_time", H5READER_SPIKES_BY_TIME, .count = 70001}, H5READER_SPIKES_BY_TIME},
        {{"by_time", H5READER_SPIKES_BY_TIME, true, .count = 4096}, H5READER_SPIKES_BY_TIME},
        {{"by_id", H5READER_SPIKES_BY_NODE, true, .count = 70002}, H5READER_SPIKES_BY_NODE},
        {{"by_gid", H5READER_SPIKES_BY_NODE, .flat = true, .count = 4097}, H5READER_SPIKES_BY_NODE},
        {{"by_time", H5READER_SPIKES_BY_TIME, .count = 0}, H5READER_SPIKES_BY_TIME},
        {{"none", .as_enum = true, .count = 3000}, H5READER_SPIKES_UNSORTED},
        {{NULL, .flat = true, .count = 3001}, H5READER_SPIKES_UNSORTED},
        /* Not sorted as it says, which the search notices. */
        {{"by_time", H5READER_SPIKES_BY_NODE, .count = 30000}, H5READER_SPIKES_BY_TIME},
    };
    const uint64_t seeds = test_seed_count(READER_COUNT);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spike_table table = make_table(&cases[i].variant);
        for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
            check_random_read(&table, &cases[i].variant, cases[i].declared, i * seeds + seed);
        }
        free_table(&table);
    }
}

/* A narrow question reads little, even while another rank wants several blocks of the table. */
static void check_long_table(const char *sorting, h5reader_spike_order order) {
    const spike_variant variant = {sorting, order, .count = 1100000};
    spike_table table = make_table(&variant);
    h5reader_file *file = open_with_reader(table.path, 2);
    h5reader_spikes *spikes = h5reader_open_spikes(file, "s");
    assert_made(spikes);
    id_choice nodes = choose_these((uint64_t[]){150, 3}, 2);
    check_spikes(spikes, table.ids, table.times, &nodes, 500, 510);
    const h5reader_statistics work = test_statistics(file);
    assert_in_range(work.bytes_wanted, 1, variant.count * 16 / 40);
    /* Two rounds of the search, and one turn for both columns. */
    assert_int_equal(work.collective_reads + work.independent_reads, 4);

    h5reader_selection *all = h5reader_select_all();
    h5reader_spike_list *list = h5reader_read_spikes(spikes, all, 0, test_rank() == 0 ? 1e9 : 0);
    assert_made(list);
    assert_int_equal(list->count, test_rank() == 0 ? variant.count : 0);
    assert_true(memcmp(list->node_ids, table.ids, list->count * sizeof *table.ids) == 0);
    h5reader_spike_list_free(list);
    h5reader_selection_free(all);
    free_choice(&nodes);
    h5reader_close_spikes(spikes);
    h5reader_close_file(file);
    free_table(&table);
}

static void the_sort_order_spares_reading(void **state) {
    (void)state;
    check_long_table("by_time", H5READER_SPIKES_BY_TIME);
    check_long_table("by_id", H5READER_SPIKES_BY_NODE);
}

static void columns_of_unequal_length_are_refused(void **state) {
    (void)state;
    const char *path = scratch_file("unequal.h5", write_plain_spikes);
    ON_RANK_0(replace_integers(path, "/spikes/s/node_ids", 1, 1, (int64_t[]){0}));
    h5reader_file *file = open_with_reader(path, 2);
    assert_refused(h5reader_open_spikes(file, NULL), H5READER_ERROR_FORMAT, "1 rows, not 5000");
    assert_refused(h5reader_open_spikes(file, "t"), H5READER_ERROR_NOT_FOUND, "it has 's'");
    h5reader_close_file(file);
}

static void write_nearly_sorted_spikes(const char *path) {
    enum { COUNT = 10000 };
    static int values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = i % 1000 == 500 ? 100 : i;
    }
    const hid_t file = create_file(path);
    write_vector(file, "/spikes/s/node_ids", H5T_NATIVE_INT, COUNT, values);
    write_vector(file, "/spikes/s/timestamps", H5T_NATIVE_INT, COUNT, values);
    write_string_attribute(file, "/spikes/s", "sorting", "by_time");
    close_file(file);
}

static void disorder_that_the_search_missed_loses_no_spikes_silently(void **state) {
    (void)state;
    h5reader_file *file =
        open_with_reader(scratch_file("nearly.h5", write_nearly_sorted_spikes), 2);
    h5reader_spikes *spikes = h5reader_open_spikes(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    assert_refused(h5reader_read_spikes(spikes, all, 100, 101), H5READER_ERROR_FORMAT,
                   "not sorted by time");
    h5reader_selection_free(all);
    h5reader_close_spikes(spikes);
    h5reader_close_file(file);
}

static void write_float32_spikes(const char *path) {
    const hid_t file = create_file(path);
    write_vector(file, "/spikes/s/node_ids", H5T_NATIVE_INT, 4, (int[]){5, 6, 7, 8});
    write_vector(file, "/spikes/s/timestamps", H5T_NATIVE_FLOAT, 4, (float[]){0, 0.1F, 0.5F, 1});
    close_file(file);
}

static void inclusive_windows_hold_the_spikes_at_their_end(void **state) {
    (void)state;
    h5reader_file *file = open_with_reader(scratch_file("float32.h5", write_float32_spikes), 2);
    h5reader_spikes *spikes = h5reader_open_spikes(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    const double stops[] = {0, 0.1, 0.5, INFINITY};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        h5reader_spike_list *list = h5reader_read_spikes_inclusive(spikes, all, 0, stops[i]);
        assert_made(list);
        assert_int_equal(list->count, i + 1);
        assert_int_equal(list->node_ids[i], 5 + i);
        h5reader_spike_list_free(list);
    }
    h5reader_selection_free(all);
    h5reader_close_spikes(spikes);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_and_order_agrees_with_a_plain_loop),
        cmocka_unit_test(the_sort_order_spares_reading),
        cmocka_unit_test(inclusive_windows_hold_the_spikes_at_their_end),
        cmocka_unit_test(disorder_that_the_search_missed_loses_no_spikes_silently),
        cmocka_unit_test(columns_of_unequal_length_are_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
