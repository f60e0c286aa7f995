/* Compares an index with its id column in one sequential pass over each, whatever their order.
 *
 * A range of edges weighs mix(end) - mix(begin), so a set of edges has one weight however it is cut
 * into ranges. Each node's balance gains the weight that the index gives it and loses the weight
 * that the id column gives it. Different sets leave 0 by a chance of one in 2^64. */
#include "sonata/lookup.h"

typedef struct {
    sonata_lookup lookup;
    uint64_t node_count;
    uint64_t *balances;
} index_check;

/* hash_number would not do: sums of its values for small numbers often coincide. */
static uint64_t mix(uint64_t value) {
    for (int round = 0; round < 3; round++) {
        value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    }
    return value ^ value >> 31;
}

static h5reader_status add_weight(void *context, sonata_node_range edges) {
    index_check *check = context;
    check->balances[edges.node] += mix(edges.end) - mix(edges.begin);
    return H5READER_OK;
}

static h5reader_status subtract_weight(void *context, sonata_node_range edges) {
    index_check *check = context;
    if (edges.node >= check->node_count) {
        return sonata_fail_contradiction(&check->lookup, edges.node);
    }
    check->balances[edges.node] -= mix(edges.end) - mix(edges.begin);
    return H5READER_OK;
}

static h5reader_status add_indexed_nodes(index_check *check, uint64_t first_node, size_t count) {
    buffer list = {0};
    h5reader_status status = sonata_index_rows(&check->lookup, NULL, first_node, count, &list);
    const sonata_node_range *rows = list.data;
    const size_t row_count = list.size / sizeof *rows;
    uint64_t pending = 0;
    for (size_t first = 0, i = 0; status == H5READER_OK && i < row_count; i++) {
        pending += rows[i].end - rows[i].begin;
        if (pending >= SONATA_SCAN_ROWS || i + 1 == row_count) {
            status = sonata_index_edges(&check->lookup, &rows[first], i + 1 - first, NULL,
                                        add_weight, check);
            first = i + 1;
            pending = 0;
        }
    }
    buffer_free(&list);
    return status;
}

static h5reader_status check_index(sonata_lookup lookup) {
    enum { NODES_AT_ONCE = 1 << 16 };
    const uint64_t count = sonata_rows(lookup.end->node_ranges);
    index_check check = {lookup, count, allocate_zeroed(count, sizeof *check.balances)};
    h5reader_status status = sonata_made(check.balances);
    for (uint64_t node = 0; status == H5READER_OK && node < count; node += NODES_AT_ONCE) {
        status = add_indexed_nodes(&check, node, smaller(count - node, NODES_AT_ONCE));
    }
    if (status == H5READER_OK) {
        status = sonata_scan_edges(&lookup, subtract_weight, &check);
    }
    for (uint64_t node = 0; status == H5READER_OK && node < count; node++) {
        status = check.balances[node] == 0 ? H5READER_OK : sonata_fail_contradiction(&lookup, node);
    }
    free(check.balances);
    return status;
}

/* For a population whose reads are not collective. */
static h5reader_status check_alone(const h5reader_population *edges) {
    sonata_call call = {.reader = h5reader_file_reader(edges->tree.file), .file = edges->tree.file};
    h5reader_status status = H5READER_OK;
    for (size_t side = 0; status == H5READER_OK && side < SONATA_SIDES; side++) {
        if (edges->ends[side].node_ranges != NULL) {
            status = check_index((sonata_lookup){&call, edges, &edges->ends[side]});
        }
    }
    return status;
}

static h5reader_status check_own_copy(const sonata_tree *tree) {
    h5reader *reader = h5reader_create_local(h5reader_file_reader(tree->file));
    h5reader_file *file = h5reader_open_file(reader, h5reader_file_path(tree->file));
    h5reader_population *edges = h5reader_open_edges(file, tree->name);
    const h5reader_status status = edges != NULL ? check_alone(edges) : sonata_made(edges);
    h5reader_close_population(edges);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return status;
}

h5reader_status h5reader_check_indices(h5reader_population *edges) {
    if (edges == NULL) {
        return h5reader_fail_null("the population");
    }
    const sonata_tree *tree = &edges->tree;
    const h5reader *reader = h5reader_file_reader(tree->file);
    sonata_call call = sonata_tree_call(tree, __func__, false);
    h5reader_status status = sonata_require_edges(edges);
    if (status == H5READER_OK && h5reader_rank(reader) == 0) {
        status = call.collective && h5reader_reads_are_collective(reader) ? check_own_copy(tree)
                                                                          : check_alone(edges);
    }
    return sonata_agree(&call, status);
}
