/* The edges of chosen nodes. */
#include "sonata/lookup.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    sonata_call call;
    sonata_lookup lookup;
    bool by_node;
    sonata_node_set nodes;
    sonata_runs found;
    uint64_t extent; /* the nodes that the index has, or that the scan has met */
} edge_search;

static h5reader_status begin_search(edge_search *search, const h5reader_population *edges,
                                    sonata_side side, const char *function) {
    search->call = sonata_reading_call(edges->source.file, function, edges->source.where);
    search->lookup = (sonata_lookup){&search->call, edges, &edges->ends[side]};
    if (edges->ends[side].node_ranges != NULL) {
        search->extent = sonata_rows(edges->ends[side].node_ranges);
    }
    return sonata_require_edges(edges);
}

static h5reader_status keep_edges(void *context, sonata_run edges) {
    edge_search *search = context;
    return sonata_add_run(&search->found, search->by_node ? edges.node : 0, edges.begin, edges.end);
}

static h5reader_status keep_edges_if_wanted(void *context, sonata_run edges) {
    edge_search *search = context;
    if (edges.node == UINT64_MAX) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "%s: edge %" PRIu64 " has the node id -1",
                             search->lookup.edges->source.where, edges.begin);
    }
    search->extent = edges.node < search->extent ? search->extent : edges.node + 1;
    return sonata_has_node(&search->nodes, edges.node) ? keep_edges(search, edges) : H5READER_OK;
}

static h5reader_status search_index(edge_search *search) {
    const sonata_node_set *nodes = &search->nodes;
    const size_t known =
        nodes->all ? search->extent : sonata_count_below(nodes->ids, nodes->count, search->extent);
    sonata_runs rows = {0};
    h5reader_status status =
        sonata_index_rows(&search->lookup, nodes->all ? NULL : nodes->ids, 0, known, &rows);
    if (status == H5READER_OK) {
        status = sonata_index_edges(&search->lookup, rows.items, rows.count, keep_edges, search);
    }
    free(rows.items);
    return status;
}

static h5reader_status find_edges(edge_search *search, const h5reader_selection *nodes) {
    h5reader_status status = sonata_make_node_set(nodes, &search->nodes);
    if (status == H5READER_OK) {
        status = search->lookup.end->node_ranges != NULL
                     ? search_index(search)
                     : sonata_scan_edges(&search->lookup, keep_edges_if_wanted, search);
    }
    sonata_sort_runs(&search->found);
    return status;
}

static h5reader_status list_in_order(const sonata_runs *found, const uint64_t *ids, size_t count,
                                     uint64_t *offsets, sonata_runs *ordered) {
    h5reader_status status = H5READER_OK;
    offsets[0] = 0;
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        offsets[i + 1] = offsets[i];
        for (size_t next = sonata_first_run(found, ids[i]);
             status == H5READER_OK && next < found->count && found->items[next].node == ids[i];
             next++) {
            const sonata_run *run = &found->items[next];
            offsets[i + 1] += run->end - run->begin;
            status = sonata_add_run(ordered, 0, run->begin, run->end);
        }
    }
    return status;
}

/* `room` is how many offsets fit. */
static h5reader_status fail_room(const edge_search *search, uint64_t nodes, size_t room) {
    return SONATA_FAIL(H5READER_ERROR_BUFFER,
                       "%s: %" PRIu64 " nodes need %" PRIu64 " offsets, but the output holds %zu",
                       search->lookup.edges->source.where, nodes, nodes + 1, room);
}

static h5reader_status find_edges_by_node(edge_search *search, const h5reader_selection *nodes,
                                          uint64_t *offsets, size_t room) {
    if (nodes == NULL) {
        return h5reader_fail_null("the selection of nodes");
    }
    const uint64_t size = h5reader_selection_size(nodes);
    const bool all = size == H5READER_SIZE_UNKNOWN;
    if (offsets == NULL || (all ? search->extent : size) >= room) {
        return fail_room(search, all ? search->extent : size, offsets != NULL ? room : 0);
    }
    h5reader_status status = find_edges(search, nodes);
    if (status != H5READER_OK) {
        return status;
    }
    if (all && search->extent >= room) { /* which a scan has only now found */
        return fail_room(search, search->extent, room);
    }
    size_t count = 0;
    uint64_t *ids = sonata_list_ids(nodes, search->extent, &count);
    sonata_runs ordered = {0};
    status = ids != NULL ? list_in_order(&search->found, ids, count, offsets, &ordered)
                         : sonata_made(ids);
    free(ids);
    free(search->found.items);
    search->found = ordered;
    return status;
}

typedef struct {
    uint64_t *offsets;
    size_t bytes;
} offset_buffer;

/* With a NULL `grouped`, the edges of all the nodes together. */
static h5reader_selection *select_edges(h5reader_population *edges, sonata_side side,
                                        const char *function, const h5reader_selection *nodes,
                                        const offset_buffer *grouped) {
    if (edges == NULL) {
        h5reader_fail_null("the population");
        return NULL;
    }
    edge_search search = {.by_node = grouped != NULL};
    h5reader_status status = begin_search(&search, edges, side, function);
    if (status == H5READER_OK && grouped != NULL) {
        status =
            find_edges_by_node(&search, nodes, grouped->offsets, grouped->bytes / sizeof(uint64_t));
    } else if (status == H5READER_OK) {
        status = find_edges(&search, nodes);
    }
    h5reader_selection *selection =
        status == H5READER_OK ? sonata_select_runs(search.found.items, search.found.count) : NULL;
    free(search.found.items);
    free(search.nodes.ids);
    if (sonata_agree(&search.call, sonata_made(selection)) != H5READER_OK) {
        h5reader_selection_free(selection);
        return NULL;
    }
    return selection;
}

h5reader_selection *h5reader_afferent_edges(h5reader_population *edges,
                                            const h5reader_selection *nodes) {
    return select_edges(edges, SONATA_AFFERENT, __func__, nodes, NULL);
}

h5reader_selection *h5reader_efferent_edges(h5reader_population *edges,
                                            const h5reader_selection *nodes) {
    return select_edges(edges, SONATA_EFFERENT, __func__, nodes, NULL);
}

h5reader_selection *h5reader_afferent_edges_by_node(h5reader_population *edges,
                                                    const h5reader_selection *nodes,
                                                    uint64_t *offsets, size_t offsets_bytes) {
    return select_edges(edges, SONATA_AFFERENT, __func__, nodes,
                        &(offset_buffer){offsets, offsets_bytes});
}

h5reader_selection *h5reader_efferent_edges_by_node(h5reader_population *edges,
                                                    const h5reader_selection *nodes,
                                                    uint64_t *offsets, size_t offsets_bytes) {
    return select_edges(edges, SONATA_EFFERENT, __func__, nodes,
                        &(offset_buffer){offsets, offsets_bytes});
}

static h5reader_status count_nodes(h5reader_population *edges, sonata_side side,
                                   const char *function, uint64_t *count) {
    if (edges == NULL) {
        return h5reader_fail_null("the population");
    }
    edge_search search = {0};
    h5reader_status status = begin_search(&search, edges, side, function);
    if (status == H5READER_OK && search.lookup.end->node_ranges == NULL) {
        status = sonata_scan_edges(&search.lookup, keep_edges_if_wanted, &search);
    }
    if (count != NULL) {
        *count = search.extent;
    } else if (status == H5READER_OK) {
        status = h5reader_fail(H5READER_ERROR_ARGUMENT, "%s: the count is NULL", function);
    }
    return sonata_agree(&search.call, status);
}

h5reader_status h5reader_count_targets(h5reader_population *edges, uint64_t *count) {
    return count_nodes(edges, SONATA_AFFERENT, __func__, count);
}

h5reader_status h5reader_count_sources(h5reader_population *edges, uint64_t *count) {
    return count_nodes(edges, SONATA_EFFERENT, __func__, count);
}
