/* Compares an index with its id column in one sequential pass over each, whatever their order.
 *
 * A run of edges weighs mix(end) - mix(begin), so a set of edges has one weight however it is cut
 * into runs. Each node's balance gains the weight that the index gives it and loses the weight that
 * the id column gives it. Different sets leave 0 by a chance of one in 2^64. */
#include "sonata/lookup.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    sonata_lookup lookup;
    uint64_t node_count;
    uint64_t *balances;
} index_audit;

static uint64_t mix(uint64_t value) {
    for (int round = 0; round < 3; round++) {
        value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    }
    return value ^ value >> 31;
}

static h5reader_status credit(void *context, sonata_run edges) {
    index_audit *audit = context;
    audit->balances[edges.node] += mix(edges.end) - mix(edges.begin);
    return H5READER_OK;
}

static h5reader_status fail_contradiction(const index_audit *audit, uint64_t node) {
    const sonata_lookup *lookup = &audit->lookup;
    return h5reader_fail(
        H5READER_ERROR_FORMAT, "%s: the index %s contradicts %s about the edges of node %" PRIu64,
        lookup->edges->source.where, h5reader_describe(lookup->end->node_ranges)->name,
        h5reader_describe(lookup->end->ids)->name, node);
}

static h5reader_status debit(void *context, sonata_run edges) {
    index_audit *audit = context;
    if (edges.node >= audit->node_count) {
        return fail_contradiction(audit, edges.node);
    }
    audit->balances[edges.node] -= mix(edges.end) - mix(edges.begin);
    return H5READER_OK;
}

static h5reader_status credit_nodes(index_audit *audit, uint64_t first_node, size_t count) {
    sonata_runs rows = {0};
    h5reader_status status = sonata_index_rows(&audit->lookup, NULL, first_node, count, &rows);
    uint64_t pending = 0;
    for (size_t first = 0, i = 0; status == H5READER_OK && i < rows.count; i++) {
        pending += rows.items[i].end - rows.items[i].begin;
        if (pending >= SONATA_SCAN_ROWS || i + 1 == rows.count) {
            status = sonata_index_edges(&audit->lookup, &rows.items[first], i + 1 - first, credit,
                                        audit);
            first = i + 1;
            pending = 0;
        }
    }
    free(rows.items);
    return status;
}

static h5reader_status check_index(sonata_lookup lookup) {
    enum { NODES_AT_ONCE = 1 << 16 };
    const uint64_t count = sonata_rows(lookup.end->node_ranges);
    index_audit audit = {lookup, count, sonata_allocate(count, sizeof *audit.balances)};
    h5reader_status status = sonata_made(audit.balances);
    for (uint64_t node = 0; status == H5READER_OK && node < count; node += NODES_AT_ONCE) {
        status = credit_nodes(&audit, node, sonata_min(count - node, NODES_AT_ONCE));
    }
    if (status == H5READER_OK) {
        status = sonata_scan_edges(&lookup, debit, &audit);
    }
    for (uint64_t node = 0; status == H5READER_OK && node < count; node++) {
        status = audit.balances[node] == 0 ? H5READER_OK : fail_contradiction(&audit, node);
    }
    free(audit.balances);
    return status;
}

/* For a population whose reads are not collective. */
static h5reader_status check_alone(const h5reader_population *edges) {
    sonata_call call = {.file = edges->source.file};
    h5reader_status status = H5READER_OK;
    for (size_t side = 0; status == H5READER_OK && side < SONATA_SIDES; side++) {
        if (edges->ends[side].node_ranges != NULL) {
            status = check_index((sonata_lookup){&call, edges, &edges->ends[side]});
        }
    }
    return status;
}

static h5reader_status check_own_copy(const sonata_source *source) {
    h5reader *reader = h5reader_create_local(h5reader_file_reader(source->file));
    h5reader_file *file = h5reader_open_file(reader, h5reader_file_path(source->file));
    h5reader_population *edges = h5reader_open_edges(file, source->name);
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
    const sonata_source *source = &edges->source;
    const h5reader *reader = h5reader_file_reader(source->file);
    sonata_call call = sonata_collective_call(source->file, __func__, source->where);
    h5reader_status status = sonata_require_edges(edges);
    if (status == H5READER_OK && h5reader_rank(reader) == 0) {
        status =
            h5reader_reads_are_collective(reader) ? check_own_copy(source) : check_alone(edges);
    }
    return sonata_agree(&call, status);
}
