/* The edges of chosen nodes. */
#include "sonata/lookup.h"

#include "base/ranges.h"

#include <inttypes.h>

typedef struct {
    sonata_lookup lookup;
    bool by_node;
    sonata_id_set nodes;
    buffer found;    /* sonata_node_range if `by_node`, else h5reader_range */
    uint64_t extent; /* the nodes that the index has, or that the scan has met */
} edge_search;

static h5reader_status begin_search(edge_search *search, sonata_call *call,
                                    const h5reader_population *edges, sonata_side side) {
    search->lookup = (sonata_lookup){call, edges, &edges->ends[side]};
    if (edges->ends[side].node_ranges != NULL) {
        search->extent = sonata_rows(edges->ends[side].node_ranges);
    }
    return sonata_require_edges(edges);
}

static h5reader_status keep_edges(void *context, sonata_node_range edges) {
    edge_search *search = context;
    return search->by_node ? buffer_append(&search->found, &edges, sizeof edges)
                           : append_range(&search->found, edges.begin, edges.end);
}

static h5reader_status keep_edges_if_wanted(void *context, sonata_node_range edges) {
    edge_search *search = context;
    if (edges.node == UINT64_MAX) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: edge %" PRIu64 " has the node id -1",
                    search->lookup.edges->tree.where, edges.begin);
    }
    search->extent = larger(search->extent, edges.node + 1);
    return sonata_has_id(&search->nodes, edges.node) ? keep_edges(search, edges) : H5READER_OK;
}

static h5reader_status search_index(edge_search *search) {
    const sonata_id_set *nodes = &search->nodes;
    const size_t known = nodes->all ? search->extent : sonata_ids_below(nodes, search->extent);
    buffer rows = {0};
    h5reader_status status =
        sonata_index_rows(&search->lookup, nodes->all ? NULL : nodes->ids, 0, known, &rows);
    if (status == H5READER_OK) {
        status =
            sonata_index_edges(&search->lookup, rows.data, rows.size / sizeof(sonata_node_range),
                               nodes, keep_edges, search);
    }
    buffer_free(&rows);
    return status;
}

static h5reader_status search_ids(edge_search *search) {
    const h5reader_range all = {0, search->lookup.edges->info.size};
    return sonata_scan_edges(&search->lookup, all, keep_edges_if_wanted, search);
}

static h5reader_status find_edges(edge_search *search, const h5reader_selection *nodes) {
    TRY(sonata_make_id_set(nodes, &search->nodes));
    return search->lookup.end->node_ranges != NULL ? search_index(search) : search_ids(search);
}

/* The edges of all the nodes together: ascending, each once. */
static h5reader_selection *edges_of(sonata_call *call, const h5reader_population *edges,
                                    sonata_side side, const h5reader_selection *nodes) {
    edge_search search = {0};
    h5reader_status status = begin_search(&search, call, edges, side);
    status = status == H5READER_OK ? find_edges(&search, nodes) : status;
    free(search.nodes.ids);
    return finish_as_set(&search.found, status);
}

static h5reader_selection *select_edges(h5reader_population *edges, sonata_side side,
                                        const char *function, const h5reader_selection *nodes) {
    if (edges == NULL) {
        h5reader_fail_null("the population");
        return NULL;
    }
    sonata_call call = sonata_tree_call(&edges->tree, function, true);
    return sonata_agree_on_selection(&call, edges_of(&call, edges, side, nodes));
}

h5reader_selection *h5reader_afferent_edges(h5reader_population *edges,
                                            const h5reader_selection *nodes) {
    return select_edges(edges, SONATA_AFFERENT, __func__, nodes);
}

h5reader_selection *h5reader_efferent_edges(h5reader_population *edges,
                                            const h5reader_selection *nodes) {
    return select_edges(edges, SONATA_EFFERENT, __func__, nodes);
}

/* Appends the ascending `candidates` whose entry in the column `ids` is one of `nodes`. */
static h5reader_status keep_edges_of(sonata_call *call, const h5reader_selection *candidates,
                                     h5reader_dataset *ids, const h5reader_selection *nodes,
                                     buffer *kept) {
    sonata_id_set set = {0};
    size_t count = 0;
    uint64_t *rows = sonata_list_ids(candidates, 0, &count);
    uint64_t *ends = rows != NULL ? allocate(count, sizeof *ends) : NULL;
    h5reader_status status = ends != NULL ? sonata_make_id_set(nodes, &set) : sonata_made(ends);
    if (status == H5READER_OK) {
        const h5reader_read read = {ids,  candidates,           H5READER_UINT64,
                                    ends, count * sizeof *ends, 0};
        status = sonata_read(call, &read, 1);
    }
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        status = sonata_has_id(&set, ends[i]) ? append_range(kept, rows[i], rows[i] + 1) : status;
    }
    free(set.ids);
    free(ends);
    free(rows);
    return status;
}

/* Looks up the edges of the smaller set, and checks their other ends. Ranks may start from
 * different sides, so each goes through every side that has an index, on one of them with no nodes.
 */
static h5reader_status find_connections(sonata_call *call, const h5reader_population *edges,
                                        const h5reader_selection *const *nodes, buffer *found) {
    const bool usable[SONATA_SIDES] = {[SONATA_AFFERENT] = edges->info.has_afferent_index ||
                                                           !edges->info.has_efferent_index,
                                       [SONATA_EFFERENT] = edges->info.has_efferent_index};
    const bool fewer_sources = h5reader_selection_size(nodes[SONATA_EFFERENT]) <
                               h5reader_selection_size(nodes[SONATA_AFFERENT]);
    const sonata_side start = usable[SONATA_EFFERENT] && (fewer_sources || !usable[SONATA_AFFERENT])
                                  ? SONATA_EFFERENT
                                  : SONATA_AFFERENT;
    h5reader_selection *none = h5reader_select_ranges(NULL, 0);
    h5reader_status status = sonata_made(none);
    for (sonata_side side = 0; status == H5READER_OK && side < SONATA_SIDES; side++) {
        const sonata_side other = side == SONATA_AFFERENT ? SONATA_EFFERENT : SONATA_AFFERENT;
        if (usable[side]) {
            h5reader_selection *candidates =
                edges_of(call, edges, side, side == start ? nodes[side] : none);
            status = candidates != NULL ? keep_edges_of(call, candidates, edges->ends[other].ids,
                                                        side == start ? nodes[other] : none, found)
                                        : sonata_made(candidates);
            h5reader_selection_free(candidates);
        }
    }
    h5reader_selection_free(none);
    return status;
}

h5reader_selection *h5reader_connecting_edges(h5reader_population *edges,
                                              const h5reader_selection *sources,
                                              const h5reader_selection *targets) {
    if (edges == NULL) {
        h5reader_fail_null("the population");
        return NULL;
    }
    const h5reader_selection *const nodes[SONATA_SIDES] = {
        [SONATA_AFFERENT] = targets, [SONATA_EFFERENT] = sources};
    sonata_call call = sonata_tree_call(&edges->tree, __func__, true);
    buffer found = {0};
    const h5reader_status status = sources != NULL && targets != NULL
                                       ? find_connections(&call, edges, nodes, &found)
                                       : h5reader_fail_null("the selection of nodes");
    return sonata_agree_on_selection(&call, finish_ranges(&found, status));
}

static int compare_by_node(const void *left, const void *right) {
    const sonata_node_range *a = left;
    const sonata_node_range *b = right;
    const uint64_t first = a->node != b->node ? a->node : a->begin;
    const uint64_t second = a->node != b->node ? b->node : b->begin;
    return (first > second) - (first < second);
}

/* An index gives them in order already, as a rule. */
static void sort_by_node(sonata_node_range *ranges, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (compare_by_node(&ranges[i - 1], &ranges[i]) > 0) {
            qsort(ranges, count, sizeof *ranges, compare_by_node);
            return;
        }
    }
}

/* The first of the sorted ranges whose node is `node` or more. */
static size_t first_of_node(const sonata_node_range *ranges, size_t count, uint64_t node) {
    size_t first = 0;
    while (first < count) {
        const size_t middle = first + (count - first) / 2;
        if (ranges[middle].node < node) {
            first = middle + 1;
        } else {
            count = middle;
        }
    }
    return first;
}

static h5reader_status list_in_order(buffer *found, const uint64_t *ids, size_t count,
                                     uint64_t *offsets, buffer *ordered) {
    sonata_node_range *ranges = found->data;
    const size_t total = found->size / sizeof *ranges;
    sort_by_node(ranges, total);
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t listed = 0; /* an index may name an edge twice */
        offsets[i + 1] = offsets[i];
        for (size_t next = first_of_node(ranges, total, ids[i]);
             next < total && ranges[next].node == ids[i]; next++) {
            const uint64_t begin = larger(ranges[next].begin, listed);
            listed = larger(ranges[next].end, listed);
            offsets[i + 1] += listed - begin;
            TRY(append_range(ordered, begin, listed));
        }
    }
    return H5READER_OK;
}

/* `room` is how many offsets fit. */
static h5reader_status fail_room(const edge_search *search, uint64_t nodes, size_t room) {
    return FAIL(H5READER_ERROR_BUFFER,
                "%s: %" PRIu64 " nodes need %" PRIu64 " offsets, but the output holds %zu",
                search->lookup.edges->tree.where, nodes, nodes + 1, room);
}

static h5reader_status find_edges_by_node(edge_search *search, const h5reader_selection *nodes,
                                          uint64_t *offsets, size_t room, buffer *ordered) {
    if (nodes == NULL) {
        return h5reader_fail_null("the selection of nodes");
    }
    const uint64_t size = h5reader_selection_size(nodes);
    const bool all = size == H5READER_SIZE_UNKNOWN;
    if (offsets == NULL || (all ? search->extent : size) >= room) {
        return fail_room(search, all ? search->extent : size, offsets != NULL ? room : 0);
    }
    TRY(find_edges(search, nodes));
    if (all && search->extent >= room) { /* which a scan has only now found */
        return fail_room(search, search->extent, room);
    }
    size_t count = 0;
    uint64_t *ids = sonata_list_ids(nodes, search->extent, &count);
    TRY(sonata_made(ids));
    const h5reader_status status = list_in_order(&search->found, ids, count, offsets, ordered);
    free(ids);
    return status;
}

static h5reader_selection *select_by_node(h5reader_population *edges, sonata_side side,
                                          const char *function, const h5reader_selection *nodes,
                                          uint64_t *offsets, size_t offsets_bytes) {
    if (edges == NULL) {
        h5reader_fail_null("the population");
        return NULL;
    }
    sonata_call call = sonata_tree_call(&edges->tree, function, true);
    edge_search search = {.by_node = true};
    buffer ordered = {0};
    h5reader_status status = begin_search(&search, &call, edges, side);
    if (status == H5READER_OK) {
        status =
            find_edges_by_node(&search, nodes, offsets, offsets_bytes / sizeof *offsets, &ordered);
    }
    buffer_free(&search.found);
    free(search.nodes.ids);
    return sonata_agree_on_selection(&call, finish_ranges(&ordered, status));
}

h5reader_selection *h5reader_afferent_edges_by_node(h5reader_population *edges,
                                                    const h5reader_selection *nodes,
                                                    uint64_t *offsets, size_t offsets_bytes) {
    return select_by_node(edges, SONATA_AFFERENT, __func__, nodes, offsets, offsets_bytes);
}

h5reader_selection *h5reader_efferent_edges_by_node(h5reader_population *edges,
                                                    const h5reader_selection *nodes,
                                                    uint64_t *offsets, size_t offsets_bytes) {
    return select_by_node(edges, SONATA_EFFERENT, __func__, nodes, offsets, offsets_bytes);
}

static h5reader_status count_nodes(h5reader_population *edges, sonata_side side,
                                   const char *function, uint64_t *count) {
    if (edges == NULL) {
        return h5reader_fail_null("the population");
    }
    sonata_call call = sonata_tree_call(&edges->tree, function, true);
    edge_search search = {0};
    h5reader_status status = begin_search(&search, &call, edges, side);
    if (status == H5READER_OK && search.lookup.end->node_ranges == NULL) {
        status = search_ids(&search);
    }
    if (count != NULL) {
        *count = search.extent;
    } else if (status == H5READER_OK) {
        status = h5reader_fail(H5READER_ERROR_ARGUMENT, "%s: the count is NULL", function);
    }
    return sonata_agree(&call, status);
}

h5reader_status h5reader_count_targets(h5reader_population *edges, uint64_t *count) {
    return count_nodes(edges, SONATA_AFFERENT, __func__, count);
}

h5reader_status h5reader_count_sources(h5reader_population *edges, uint64_t *count) {
    return count_nodes(edges, SONATA_EFFERENT, __func__, count);
}
