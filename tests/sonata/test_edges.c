#include "circuit.h"
#include "fixtures.h"

#define NODE_TABLE "/edges/e/indices/target_to_source/node_id_to_ranges"
#define RANGE_TABLE "/edges/e/indices/target_to_source/range_to_edge_id"

static h5reader_population *open_edges(const char *path, uint64_t reader) {
    h5reader_file *file = open_with_reader(path, reader);
    h5reader_population *edges = h5reader_open_edges(file, NULL);
    assert_made(edges);
    h5reader_close_file(file);
    return edges;
}

static void check_connections(h5reader_population *edges, const edge_variant *variant,
                              uint64_t seed) {
    id_choice sources = choose_ids(2 * seed, EDGE_NODES, EDGE_NODES + 5);
    id_choice targets = choose_ids(2 * seed + 1, EDGE_NODES, EDGE_NODES + 5);
    h5reader_selection *found =
        h5reader_connecting_edges(edges, sources.selection, targets.selection);
    uint64_t *ids = test_allocate(variant->edge_count, sizeof *ids);
    assert_ok(h5reader_selection_indices(found, variant->edge_count, ids,
                                         variant->edge_count * sizeof *ids));
    size_t count = 0;
    for (size_t edge = 0; edge < variant->edge_count; edge++) {
        if (is_chosen(&sources, edge_node(variant, false, edge)) &&
            is_chosen(&targets, edge_node(variant, true, edge))) {
            assert_int_equal(ids[count++], edge);
        }
    }
    assert_int_equal(h5reader_selection_size(found), count);
    free(ids);
    h5reader_selection_free(found);
    free_choice(&targets);
    free_choice(&sources);
}

static void check_variant(const edge_variant *variant, uint64_t first_seed, uint64_t seeds) {
    const char *path = scratch_path("variant.h5");
    ON_RANK_0(write_edge_file(path, variant));
    uint64_t *ids = test_allocate(variant->edge_count, sizeof *ids);
    for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
        test_context("%zu edges, seed %d", variant->edge_count, (int)seed);
        h5reader_population *edges = open_edges(path, seed);
        const h5reader_population_info *info = h5reader_describe_population(edges);
        assert_int_equal(info->size, variant->edge_count);
        assert_string_equal(info->source, "thalamus");
        assert_string_equal(info->target, "cortex");
        assert_int_equal(info->has_afferent_index, variant->index_group != NULL);
        assert_int_equal(info->has_efferent_index, variant->index_group != NULL);
        for (int afferent = 0; afferent < 2; afferent++) {
            for (size_t edge = 0; edge < variant->edge_count; edge++) {
                ids[edge] = edge_node(variant, afferent, edge);
            }
            check_lookup(edges, afferent, ids, 2 * seed + (uint64_t)afferent);
        }
        check_connections(edges, variant, seed);
        assert_ok(h5reader_check_indices(edges));
        h5reader_close_population(edges);
    }
    free(ids);
}

static void connections_are_found_with_one_index_alone(void **state) {
    (void)state;
    const edge_variant variant = {"indices", "node_id_to_ranges", .edge_count = 400};
    const char *path = scratch_path("one_index.h5");
    for (uint64_t side = 0; side < 2; side++) {
        ON_RANK_0(write_edge_file(path, &variant); remove_object(
                      path, side == 0 ? "/edges/e/indices/source_to_target" : NODE_TABLE));
        h5reader_population *edges = open_edges(path, 2);
        for (uint64_t seed = 0; seed < 6; seed++) {
            check_connections(edges, &variant, seed);
        }
        h5reader_close_population(edges);
    }
}

static void every_spelling_of_the_index_agrees_with_a_scan(void **state) {
    (void)state;
    static const edge_variant variants[] = {
        {"indices", "node_id_to_ranges", .sorted = true, .edge_count = 500},
        {"indices", "node_id_to_range", .chunked = true, .edge_count = 501},
        {"indicies", "node_id_to_range", .signed_ids = true, .edge_count = 502},
        {"incidies", "node_id_to_ranges", .edge_count = 7},
        {"indices", "node_id_to_ranges", .edge_count = 0},
        {NULL, NULL, .sorted = true, .signed_ids = true, .edge_count = 503},
        {NULL, NULL, .chunked = true, .edge_count = 504},
        {NULL, NULL, .edge_count = 0},
    };
    const uint64_t seeds = test_seed_count(READER_COUNT);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        check_variant(&variants[i], test_first_seed() + i * seeds, seeds);
    }
}

static void a_scan_continues_across_its_blocks(void **state) {
    (void)state;
    const edge_variant variant = {.sorted = true, .edge_count = 1100000};
    const char *path = scratch_path("long.h5");
    ON_RANK_0(write_edge_file(path, &variant));
    h5reader_population *edges = open_edges(path, 2);
    const uint64_t node = edge_node(&variant, true, 1 << 20);
    uint64_t expected = 0;
    for (uint64_t edge = 0; edge < variant.edge_count; edge++) {
        expected += edge_node(&variant, true, edge) == node;
    }
    h5reader_selection *nodes = SELECT(node);
    h5reader_selection *found = h5reader_afferent_edges(edges, nodes);
    assert_int_equal(h5reader_selection_size(found), expected);
    h5reader_selection_free(found);
    h5reader_selection_free(nodes);
    h5reader_close_population(edges);
}

static void check_circuit(const circuit_options *options) {
    const char *path = scratch_path("circuit.h5");
    ON_RANK_0(assert_true(write_circuit(path, options)));
    h5reader_population *edges = open_edges(path, 2);
    const h5reader_population_info *info = h5reader_describe_population(edges);
    assert_in_range(info->size, options->cells * options->synapses_per_cell / 2,
                    options->cells * options->synapses_per_cell * 3 / 2);
    assert_true(info->has_afferent_index && info->has_efferent_index);
    assert_ok(h5reader_check_indices(edges));
    for (size_t i = 0; i < CIRCUIT_SYNAPSE_COLUMNS; i++) {
        assert_non_null(h5reader_find_column(edges, circuit_synapse_columns[i]));
    }
    h5reader_close_population(edges);
}

static void generated_circuits_have_true_indices(void **state) {
    (void)state;
    check_circuit(&(circuit_options){.cells = 300, .synapses_per_cell = 50});
    check_circuit(&(circuit_options){.cells = 1, .synapses_per_cell = 100, .seed = 2});
    check_circuit(&(circuit_options){.cells = 5, .synapses_per_cell = 0, .chunk_rows = 10});
    check_circuit(&(circuit_options){.cells = 70000, .synapses_per_cell = 1});
    check_circuit(
        &(circuit_options){.cells = 9, .synapses_per_cell = 99, .chunk_rows = 64, .gzip_level = 1});
}

/* Six edges, whose targets are 0 0 1 1 2 2, under this afferent index. */
static h5reader_population *open_with_index(const int64_t *nodes, size_t node_count,
                                            const int64_t *ranges, size_t range_count) {
    const char *path = scratch_path("tables.h5");
    const edge_variant variant = {"indices", "node_id_to_ranges", .edge_count = 6};
    ON_RANK_0(write_edge_file(path, &variant); replace_integers(path, "/edges/e/target_node_id", 6,
                                                                1, (int64_t[]){0, 0, 1, 1, 2, 2});
              replace_integers(path, NODE_TABLE, node_count, 2, nodes);
              replace_integers(path, RANGE_TABLE, range_count, 2, ranges));
    return open_edges(path, 2);
}

static const int64_t true_nodes[] = {0, 1, 1, 2, 2, 3};
static const int64_t true_ranges[] = {0, 2, 2, 4, 4, 6};

static void expect_outside(const int64_t *nodes, const int64_t *ranges, const char *text) {
    h5reader_population *edges = open_with_index(nodes, 3, ranges, 3);
    assert_null(h5reader_describe_population(edges)->target);
    h5reader_selection *asked = SELECT(is_last_rank() ? 2 : 0);
    assert_refused(h5reader_afferent_edges(edges, asked), H5READER_ERROR_FORMAT, text);
    assert_fails(h5reader_check_indices(edges), H5READER_ERROR_FORMAT, text);
    h5reader_selection_free(asked);
    h5reader_close_population(edges);
}

static void an_index_that_points_outside_its_table_is_an_error(void **state) {
    (void)state;
    expect_outside((int64_t[]){0, 1, 1, 2, 2, 4}, true_ranges, "node 2 the range [2, 4)");
    expect_outside(true_nodes, (int64_t[]){0, 2, 2, 4, 4, 7}, "node 2 the range [4, 7)");
    expect_outside(true_nodes, (int64_t[]){0, 2, 2, 4, -2, 6}, "node 2 the range [-2, 6)");
    expect_outside(true_nodes, (int64_t[]){0, 2, 2, 4, 6, 4}, "node 2 the range [6, 4)");
}

static void empty_negative_and_reversed_node_ranges_hold_no_edges(void **state) {
    (void)state;
    h5reader_population *edges = open_with_index(
        (int64_t[]){0, 1, 1, 2, 2, 3, 9, 9, -1, 2, 2, 1, -3, -1}, 7, true_ranges, 3);
    h5reader_selection *nodes = SELECT(3, 4, 5, 6, 7, UINT64_MAX - 1);
    h5reader_selection *found = h5reader_afferent_edges(edges, nodes);
    assert_made(found);
    assert_int_equal(h5reader_selection_size(found), 0);
    h5reader_selection_free(found);
    h5reader_selection_free(nodes);
    h5reader_close_population(edges);
}

static void expect_contradiction(h5reader_population *edges, const char *node) {
    assert_fails(h5reader_check_indices(edges), H5READER_ERROR_FORMAT, "contradicts");
    assert_message_has(node);
    h5reader_close_population(edges);
}

static void the_check_finds_wrong_missing_and_repeated_edges(void **state) {
    (void)state;
    h5reader_population *edges = open_with_index(true_nodes, 3, true_ranges, 3);
    assert_ok(h5reader_check_indices(edges));
    h5reader_close_population(edges);
    expect_contradiction(open_with_index(true_nodes, 3, (int64_t[]){0, 2, 4, 6, 2, 4}, 3),
                         "node 1");
    expect_contradiction(open_with_index(true_nodes, 3, (int64_t[]){0, 2, 2, 4, 4, 5}, 3),
                         "node 2");
    expect_contradiction(open_with_index(true_nodes, 2, true_ranges, 3), "node 2");
    expect_contradiction(
        open_with_index((int64_t[]){0, 1, 1, 2, 2, 4}, 3, (int64_t[]){0, 2, 2, 4, 4, 6, 5, 6}, 4),
        "node 2");
}

static void spoil_a_late_id(const char *path) {
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    const hid_t ids = H5Dopen2(file, "/edges/e/target_node_id", H5P_DEFAULT);
    const hid_t space = H5Dget_space(ids);
    const hid_t one = H5Screate(H5S_SCALAR);
    H5Sselect_elements(space, H5S_SELECT_SET, 1, (hsize_t[]){1099000});
    assert_true(H5Dwrite(ids, H5T_NATIVE_INT, one, space, H5P_DEFAULT, &(int){21}) >= 0);
    H5Sclose(one);
    H5Sclose(space);
    H5Dclose(ids);
    close_file(file);
}

static void the_check_joins_the_shares_of_the_ranks(void **state) {
    (void)state;
    const edge_variant variant = {"indices", "node_id_to_ranges", .sorted = true,
                                  .edge_count = 1100000};
    const char *path = scratch_path("shared_check.h5");
    ON_RANK_0(write_edge_file(path, &variant));
    h5reader_population *edges = open_edges(path, 2);
    assert_ok(h5reader_check_indices(edges));
    h5reader_close_population(edges);
    ON_RANK_0(spoil_a_late_id(path));
    expect_contradiction(open_edges(path, 2), "node 21");
}

static void expect_refused_look_up(h5reader_population *edges, uint64_t node) {
    h5reader_selection *asked = h5reader_select_indices(&node, is_last_rank());
    uint64_t offsets[2];
    assert_refused(h5reader_afferent_edges(edges, asked), H5READER_ERROR_FORMAT, "contradicts");
    assert_refused(h5reader_afferent_edges_by_node(edges, asked, offsets, sizeof offsets),
                   H5READER_ERROR_FORMAT, "contradicts");
    h5reader_selection_free(asked);
    h5reader_close_population(edges);
}

static void a_look_up_notices_an_index_that_contradicts_the_ids(void **state) {
    (void)state;
    const int64_t swapped[] = {0, 2, 4, 6, 2, 4};
    const int64_t too_long[] = {0, 3, 3, 4, 4, 6};
    expect_refused_look_up(open_with_index(true_nodes, 3, swapped, 3), 1);
    expect_refused_look_up(open_with_index(true_nodes, 3, too_long, 3), 0);
    expect_refused_look_up(open_with_index(true_nodes, 3, too_long, 3), 1);
    expect_refused_look_up(open_with_index(true_nodes, 2, true_ranges, 3), 2);
    expect_refused_look_up(open_with_index((int64_t[]){0, 0, 1, 2, 2, 3}, 3, true_ranges, 3), 0);
}

static void bad_arguments_are_named(void **state) {
    (void)state;
    h5reader_population *edges = open_edges(scratch_file("plain.h5", write_plain_edges), 2);
    h5reader_selection *nodes = SELECT(1, 2);
    uint64_t offsets[3];
    assert_refused(h5reader_afferent_edges_by_node(edges, nodes, offsets, 2 * sizeof *offsets),
                   H5READER_ERROR_BUFFER, "2 nodes need 3 offsets");
    assert_refused(h5reader_efferent_edges_by_node(edges, nodes, NULL, sizeof offsets),
                   H5READER_ERROR_BUFFER, "holds 0");
    assert_fails(h5reader_count_targets(edges, NULL), H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_selection *square = h5reader_select_product((h5reader_selection *[]){nodes, nodes}, 2);
    assert_refused(h5reader_afferent_edges(edges, square), H5READER_ERROR_ARGUMENT, "ax");
    h5reader_close_population(edges);

    h5reader_file *file = open_with_reader(scratch_file("nodes.h5", write_grouped_nodes), 2);
    assert_refused(h5reader_afferent_edges(h5reader_open_edges(file, NULL), nodes),
                   H5READER_ERROR_NOT_FOUND, "has no edge population");
    h5reader_population *cells = h5reader_open_nodes(file, NULL);
    assert_refused(h5reader_afferent_edges(cells, nodes), H5READER_ERROR_TYPE, "holds nodes");
    h5reader_close_population(cells);
    h5reader_close_file(file);
    h5reader_selection_free(square);
    h5reader_selection_free(nodes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_the_index_agrees_with_a_scan),
        cmocka_unit_test(connections_are_found_with_one_index_alone),
        cmocka_unit_test(a_scan_continues_across_its_blocks),
        cmocka_unit_test(generated_circuits_have_true_indices),
        cmocka_unit_test(an_index_that_points_outside_its_table_is_an_error),
        cmocka_unit_test(empty_negative_and_reversed_node_ranges_hold_no_edges),
        cmocka_unit_test(the_check_finds_wrong_missing_and_repeated_edges),
        cmocka_unit_test(the_check_joins_the_shares_of_the_ranks),
        cmocka_unit_test(a_look_up_notices_an_index_that_contradicts_the_ids),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
