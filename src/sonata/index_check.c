/* Compares an index with its id column in one pass over each, which the ranks share.
 *
 * A node's range of edges weighs mix(node, end) - mix(node, begin), so a set of edges has one
 * weight however it is cut into ranges. A balance gains the weights that the index gives its nodes,
 * and loses those that the id column gives them. Different sets leave 0 by a chance of one in 2^64.
 * If a balance is not 0, further passes narrow it down to one node. */
#include "sonata/lookup.h"

enum { BALANCES = 16, NODES_AT_ONCE = 1 << 16 };

typedef struct {
    sonata_call *job;
    sonata_lookup lookup; /* whose reads are local */
    uint64_t node_count;
    uint64_t first_node, nodes_a_balance;
    uint64_t balances[BALANCES];
} index_check;

/* hash_number would not do: sums of its values for small numbers often coincide. */
static uint64_t mix(uint64_t value) {
    for (int round = 0; round < 3; round++) {
        value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    }
    return value ^ value >> 31;
}

static void weigh(index_check *check, uint64_t node, uint64_t plus, uint64_t minus) {
    const uint64_t place = (node - check->first_node) / check->nodes_a_balance;
    if (place < BALANCES) {
        const uint64_t salt = mix(node);
        check->balances[place] += mix(salt + plus) - mix(salt + minus);
    }
}

static h5reader_status add_weight(void *context, sonata_node_range edges) {
    weigh(context, edges.node, edges.end, edges.begin);
    return H5READER_OK;
}

static h5reader_status subtract_weight(void *context, sonata_node_range edges) {
    index_check *check = context;
    weigh(check, edges.node, edges.begin, edges.end);
    return edges.node < check->node_count ? H5READER_OK
                                          : sonata_fail_contradiction(&check->lookup, edges.node);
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

/* Appends this rank's balances, unless it has no share. */
static h5reader_status weigh_share(index_check *check, buffer *balances) {
    const int rank = h5reader_rank(check->job->reader);
    const uint64_t size = check->lookup.edges->info.size;
    const h5reader_range edges = sonata_share_of(check->job, rank, size, SONATA_SCAN_ROWS);
    const uint64_t ranks_at_work = size / SONATA_SCAN_ROWS + 1;
    const h5reader_range nodes =
        sonata_share_of(check->job, rank, check->node_count, check->node_count / ranks_at_work + 1);
    memset(check->balances, 0, sizeof check->balances);
    for (uint64_t node = nodes.begin; node < nodes.end; node += NODES_AT_ONCE) {
        TRY(add_indexed_nodes(check, node, smaller(nodes.end - node, NODES_AT_ONCE)));
    }
    TRY(sonata_scan_edges(&check->lookup, edges, subtract_weight, check));
    return nodes.begin < nodes.end || edges.begin < edges.end
               ? buffer_append(balances, check->balances, sizeof check->balances)
               : H5READER_OK;
}

/* Gives the place of the first of the job's balances that is not 0, or BALANCES. */
static h5reader_status find_imbalance(index_check *check, size_t *place) {
    buffer of_ranks = {0};
    h5reader_status status = weigh_share(check, &of_ranks);
    status = status == H5READER_OK ? sonata_gather(check->job, &of_ranks) : status;
    uint64_t sums[BALANCES] = {0};
    for (size_t i = 0; i < of_ranks.size / sizeof *sums; i++) {
        sums[i % BALANCES] += ((const uint64_t *)of_ranks.data)[i];
    }
    buffer_free(&of_ranks);
    for (*place = 0; *place < BALANCES && sums[*place] == 0;) {
        ++*place;
    }
    return status;
}

static h5reader_status check_index(sonata_call *job, sonata_lookup lookup) {
    index_check check = {job, lookup, sonata_rows(lookup.end->node_ranges), .nodes_a_balance = 1};
    while (check.nodes_a_balance <= check.node_count / BALANCES) {
        check.nodes_a_balance *= BALANCES;
    }
    for (; check.nodes_a_balance > 0; check.nodes_a_balance /= BALANCES) {
        size_t place = 0;
        TRY(find_imbalance(&check, &place));
        if (place == BALANCES) {
            return H5READER_OK;
        }
        check.first_node += place * check.nodes_a_balance;
    }
    return sonata_fail_contradiction(&lookup, check.first_node);
}

static h5reader_dataset *open_on(h5reader_file *view, const h5reader_dataset *dataset) {
    return h5reader_open_dataset(view, h5reader_describe(dataset)->name);
}

/* How many reads a rank needs depends on its share, so it makes them on the view. */
static h5reader_status check_side(sonata_call *job, const h5reader_population *edges,
                                  const sonata_edge_end *end) {
    h5reader_file *view = edges->tree.view;
    sonata_call alone = sonata_collective_call(h5reader_file_reader(view), view, job->name);
    const sonata_edge_end own = {open_on(view, end->ids), open_on(view, end->node_ranges),
                                 open_on(view, end->edge_ranges), NULL};
    const h5reader_status status =
        own.ids != NULL && own.node_ranges != NULL && own.edge_ranges != NULL
            ? check_index(job, (sonata_lookup){&alone, edges, &own})
            : sonata_made(NULL);
    h5reader_close_dataset(own.edge_ranges);
    h5reader_close_dataset(own.node_ranges);
    h5reader_close_dataset(own.ids);
    return status;
}

h5reader_status h5reader_check_indices(h5reader_population *edges) {
    if (edges == NULL) {
        return h5reader_fail_null("the population");
    }
    sonata_call call = sonata_tree_call(&edges->tree, __func__, false);
    h5reader_status status = sonata_require_edges(edges);
    status = status == H5READER_OK ? sonata_compare_arguments(&call) : status;
    for (size_t side = 0; status == H5READER_OK && side < SONATA_SIDES; side++) {
        if (edges->ends[side].node_ranges != NULL) {
            status = check_side(&call, edges, &edges->ends[side]);
        }
    }
    return sonata_agree(&call, status);
}
