#include "fixtures.h"

uint64_t edge_node(const edge_variant *variant, bool afferent, uint64_t edge) {
    test_random random = {edge / 3 * 2 + afferent};
    const uint64_t node = variant->sorted && afferent ? edge * EDGE_NODES / variant->edge_count
                                                      : random_below(&random, EDGE_NODES);
    return node % 7 == 3 ? node + 1 : node;
}

static void write_table(hid_t file, const edge_variant *variant, bool afferent, const char *table,
                        size_t rows, const int64_t *pairs) {
    char name[128];
    snprintf(name, sizeof name, "/edges/e/%s/%s/%s", variant->index_group,
             afferent ? "target_to_source" : "source_to_target", table);
    write_dataset(file, name, variant->signed_ids ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, 2,
                  (hsize_t[]){rows, 2}, H5P_DEFAULT, pairs);
}

/* Lists a node's ranges from its last to its first, which the format allows. */
static void write_index(hid_t file, const edge_variant *variant, bool afferent,
                        const uint64_t *ids) {
    int64_t nodes[2 * EDGE_NODES];
    int64_t *ranges = test_allocate(variant->edge_count, 2 * sizeof *ranges);
    int64_t count = 0;
    for (uint64_t node = 0; node < EDGE_NODES; node++) {
        const int64_t first = count;
        for (int64_t edge = (int64_t)variant->edge_count - 1; edge >= 0; edge--) {
            if (ids[edge] != node) {
                continue;
            }
            if (count == first || ranges[2 * count - 2] != edge + 1) {
                ranges[2 * count++ + 1] = edge + 1;
            }
            ranges[2 * count - 2] = edge;
        }
        nodes[2 * node] = count > first ? first : -1;
        nodes[2 * node + 1] = count > first ? count : -1;
    }
    write_table(file, variant, afferent, variant->node_table, EDGE_NODES, nodes);
    write_table(file, variant, afferent, "range_to_edge_id", (size_t)count, ranges);
    free(ranges);
}

static void write_side(hid_t file, const edge_variant *variant, bool afferent, hid_t layout) {
    const char *name = afferent ? "/edges/e/target_node_id" : "/edges/e/source_node_id";
    uint64_t *ids = test_allocate(variant->edge_count, sizeof *ids);
    for (size_t edge = 0; edge < variant->edge_count; edge++) {
        ids[edge] = edge_node(variant, afferent, edge);
    }
    write_dataset(file, name, variant->signed_ids ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, 1,
                  (hsize_t[]){variant->edge_count}, layout, ids);
    write_string_attribute(file, name, "node_population", afferent ? "cortex" : "thalamus");
    if (variant->index_group != NULL) {
        write_index(file, variant, afferent, ids);
    }
    free(ids);
}

void write_edge_file(const char *path, const edge_variant *variant) {
    const hid_t file = create_file(path);
    const hid_t layout = variant->chunked ? chunked_layout(1, (hsize_t[]){100}, WITH_GZIP)
                                          : H5Pcreate(H5P_DATASET_CREATE);
    write_side(file, variant, true, layout);
    write_side(file, variant, false, layout);
    float *weights = test_allocate(variant->edge_count, sizeof *weights);
    for (size_t edge = 0; edge < variant->edge_count; edge++) {
        weights[edge] = (float)edge / 2;
    }
    write_dataset(file, "/edges/e/0/weight", H5T_NATIVE_FLOAT, 1, (hsize_t[]){variant->edge_count},
                  layout, weights);
    free(weights);
    H5Pclose(layout);
    close_file(file);
}

void write_plain_edges(const char *path) {
    write_edge_file(path, &(edge_variant){"indices", "node_id_to_ranges", .edge_count = 300});
}

static void assert_selects(h5reader_selection *found, const uint64_t *expected, size_t count) {
    assert_made(found);
    assert_int_equal(h5reader_selection_size(found), count);
    uint64_t *ids = test_allocate(count, sizeof *ids);
    assert_ok(h5reader_selection_indices(found, UINT64_MAX, ids, count * sizeof *ids));
    assert_that(memcmp(ids, expected, count * sizeof *ids) == 0, "the edge ids differ");
    free(ids);
    h5reader_selection_free(found);
}

static void check_together(h5reader_population *edges, bool afferent, const uint64_t *ids,
                           const id_choice *nodes) {
    const uint64_t size = h5reader_describe_population(edges)->size;
    uint64_t *expected = test_allocate(size, sizeof *expected);
    size_t count = 0;
    for (uint64_t edge = 0; edge < size; edge++) {
        if (is_chosen(nodes, ids[edge])) {
            expected[count++] = edge;
        }
    }
    assert_selects(afferent ? h5reader_afferent_edges(edges, nodes->selection)
                            : h5reader_efferent_edges(edges, nodes->selection),
                   expected, count);
    free(expected);
}

static void check_by_node(h5reader_population *edges, bool afferent, const uint64_t *ids,
                          const id_choice *nodes) {
    const uint64_t size = h5reader_describe_population(edges)->size;
    const size_t bytes = (nodes->count + 1) * sizeof(uint64_t);
    uint64_t *offsets = test_allocate(bytes, 1);
    h5reader_selection *found =
        afferent ? h5reader_afferent_edges_by_node(edges, nodes->selection, offsets, bytes)
                 : h5reader_efferent_edges_by_node(edges, nodes->selection, offsets, bytes);
    assert_made(found);
    const uint64_t room = h5reader_selection_size(found);
    uint64_t *expected = test_allocate(room, sizeof *expected);
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        assert_int_equal(offsets[i], count);
        for (uint64_t edge = 0; edge < size; edge++) {
            if (ids[edge] == nodes->ids[i]) {
                assert_that(count < room, "edges are missing");
                expected[count++] = edge;
            }
        }
    }
    assert_int_equal(offsets[nodes->count], count);
    assert_selects(found, expected, count);
    free(expected);
    free(offsets);
}

void check_lookup(h5reader_population *edges, bool afferent, const uint64_t *ids, uint64_t seed) {
    uint64_t extent = 0;
    assert_ok(afferent ? h5reader_count_targets(edges, &extent)
                       : h5reader_count_sources(edges, &extent));
    for (uint64_t edge = 0; edge < h5reader_describe_population(edges)->size; edge++) {
        assert_that(ids[edge] < extent, "node %d is not counted", (int)ids[edge]);
    }
    id_choice nodes = choose_ids(seed, extent, extent + 3);
    check_together(edges, afferent, ids, &nodes);
    check_by_node(edges, afferent, ids, &nodes);
    free_choice(&nodes);
}
