/* The collective rules: one rank's trouble is everyone's error, and nothing hangs. */
#include "fixtures.h"

static void use_everything(const every_kind *all) {
    h5reader_selection *two = SELECT(2);
    char *mtype = NULL;
    assert_ok(
        h5reader_read_column(all->nodes, two, "mtype", H5READER_STRING, &mtype, sizeof mtype));
    assert_string_equal(mtype, node_mtype(THREE_GROUPS, 2));
    h5reader_free_strings(&mtype, 1);
    h5reader_selection *indexed = h5reader_efferent_edges(all->edges, two);
    h5reader_selection *scanned = h5reader_efferent_edges(all->unindexed, two);
    assert_true(h5reader_selection_size(indexed) > 0);
    assert_int_equal(h5reader_selection_size(indexed), h5reader_selection_size(scanned));
    h5reader_frames *frames = h5reader_read_report(all->report, two, 10, 11, 1, H5READER_FLOAT32);
    assert_made(frames);
    assert_int_equal(frames->frame_count, 10);
    h5reader_spike_list *list = h5reader_read_spikes(all->spikes, two, -INFINITY, INFINITY);
    assert_made(list);
    assert_int_equal(list->count, 5000 / SPIKE_NODES);
    h5reader_spike_list_free(list);
    h5reader_frames_free(frames);
    h5reader_selection_free(scanned);
    h5reader_selection_free(indexed);
    h5reader_selection_free(two);
}

static void try_on_each_backend(void (*attempt)(const every_kind *all)) {
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        char options[64];
        snprintf(options, sizeof options, "backend=%s", test_backends[i]);
        test_context("%s", options);
        every_kind all = open_every_kind(options);
        attempt(&all);
        use_everything(&all);
        close_every_kind(&all);
    }
}

/* The last rank's is the NULL of a constructor that failed. */
static h5reader_selection *selection_or_null(h5reader_selection *selection) {
    return is_last_rank() ? h5reader_select_strided(0, 9, 0) : selection;
}

static void pass_null_selections(const every_kind *all) {
    const h5reader_status status = H5READER_ERROR_ARGUMENT;
    h5reader_selection *one = SELECT(1);
    uint64_t out[2];
    assert_fails(h5reader_read_column(all->nodes, selection_or_null(one), "mtype", H5READER_UINT64,
                                      out, sizeof out),
                 status, "step");
    assert_refused(h5reader_afferent_edges(all->edges, selection_or_null(one)), status, "step");
    assert_refused(h5reader_afferent_edges(all->unindexed, selection_or_null(one)), status, "step");
    assert_refused(
        h5reader_efferent_edges_by_node(all->edges, selection_or_null(one), out, sizeof out),
        status, "step");
    assert_refused(
        h5reader_read_report(all->report, selection_or_null(one), 10, 11, 1, H5READER_FLOAT32),
        status, "step");
    assert_refused(h5reader_read_spikes(all->spikes, selection_or_null(one), 0, 9), status, "step");
    h5reader_selection_free(one);
}

static void a_null_selection_on_one_rank_fails_all(void **state) {
    (void)state;
    try_on_each_backend(pass_null_selections);
}

static void pass_bad_values(const every_kind *all) {
    h5reader_selection *row = SELECT(is_last_rank() ? 2 : 0);
    h5reader_selection *outside = SELECT(is_last_rank() ? NODE_COUNT : 0);
    uint64_t out[2];
    assert_fails(h5reader_read_column(all->nodes, row, "layer", H5READER_UINT64, out, sizeof out),
                 H5READER_ERROR_NOT_FOUND, "row 2 is in group 2");
    assert_fails(h5reader_read_column(all->nodes, outside, "x", H5READER_FLOAT64, out, sizeof out),
                 H5READER_ERROR_BOUNDS, "60");
    assert_fails(h5reader_read_column(all->nodes, row, "dynamics_params/current", H5READER_UINT64,
                                      out, sizeof out),
                 H5READER_ERROR_CONVERSION, "-2");
    assert_refused(h5reader_afferent_edges_by_node(all->edges, row, out, is_last_rank() ? 8 : 16),
                   H5READER_ERROR_BUFFER, "offsets");
    assert_refused(
        h5reader_read_report(all->report, row, 10, 11, !is_last_rank(), H5READER_FLOAT32),
        H5READER_ERROR_ARGUMENT, "stride");
    assert_refused(h5reader_read_spikes(all->spikes, row, 5, is_last_rank() ? 4 : 6),
                   H5READER_ERROR_ARGUMENT, "time window");
    h5reader_selection_free(outside);
    h5reader_selection_free(row);
}

static void a_bad_value_on_one_rank_fails_all(void **state) {
    (void)state;
    try_on_each_backend(pass_bad_values);
}

static void make_different_calls(const every_kind *all) {
    const h5reader_status status = H5READER_ERROR_MISMATCH;
    h5reader_selection *one = SELECT(1);
    uint64_t out[1];
    assert_fails(h5reader_read_column(all->nodes, one, is_last_rank() ? "mtype" : "node_type_id",
                                      H5READER_UINT64, out, sizeof out),
                 status, "h5reader_read_columns");
    assert_fails(h5reader_read_column(all->nodes, one, "mtype",
                                      is_last_rank() ? H5READER_STRING : H5READER_UINT64, out,
                                      sizeof out),
                 status, "h5reader_read_columns");
    assert_refused(is_last_rank() ? h5reader_afferent_edges(all->edges, one)
                                  : h5reader_efferent_edges(all->edges, one),
                   status, "fferent_edges");
    assert_refused(h5reader_afferent_edges(is_last_rank() ? all->edges : all->unindexed, one),
                   status, "h5reader_afferent_edges");
    h5reader_selection_free(one);
    h5reader_file *file = all->files[NODES];
    assert_refused(h5reader_open_nodes(file, is_last_rank() ? "m" : "n"), H5READER_ERROR_NOT_FOUND,
                   "'m'");
    assert_refused(is_last_rank() ? h5reader_open_nodes(file, NULL)
                                  : h5reader_open_edges(file, NULL),
                   status, "h5reader_open_");
}

static void ranks_that_make_different_calls_get_an_error(void **state) {
    (void)state;
    try_on_each_backend(make_different_calls);
}

static void without_collective_transfer_ranks_read_alone(void **state) {
    (void)state;
    every_kind all = open_every_kind("backend=collective,collective_transfer=false");
    for (int turn = 0; turn < test_rank(); turn++) {
        use_everything(&all);
    }
    if (is_last_rank()) {
        pass_null_selections(&all);
    }
    assert_ok(h5reader_check_indices(all.edges));
    close_every_kind(&all);
}

/* One for each of the index's tables, and one for each column. */
static void a_load_reads_each_dataset_once_and_collectively(void **state) {
    (void)state;
    const every_kind all = open_every_kind("backend=collective");
    h5reader_file *file = all.files[EDGES];
    h5reader_population *edges = all.edges;
    const uint64_t before = test_statistics(file).collective_reads;
    h5reader_selection *nodes =
        h5reader_select_strided((uint64_t)test_rank(), EDGE_NODES, (uint64_t)test_rank_count());
    h5reader_selection *rows = h5reader_afferent_edges(edges, nodes);
    double weights[300];
    assert_ok(
        h5reader_read_column(edges, rows, "weight", H5READER_FLOAT64, weights, sizeof weights));
    assert_int_equal(test_statistics(file).collective_reads - before, 3);
    assert_int_equal(test_sum(h5reader_selection_size(rows)), COUNT_OF(weights));
    h5reader_selection_free(rows);
    h5reader_selection_free(nodes);
    close_every_kind(&all);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_null_selection_on_one_rank_fails_all),
        cmocka_unit_test(a_bad_value_on_one_rank_fails_all),
        cmocka_unit_test(ranks_that_make_different_calls_get_an_error),
        cmocka_unit_test(without_collective_transfer_ranks_read_alone),
        cmocka_unit_test(a_load_reads_each_dataset_once_and_collectively),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_every_kind);
}
