#include "sonata/lookup.h"

#include "base/ranges.h"
#include "sonata/index_sample.h"

#include <inttypes.h>

h5reader_status sonata_require_edges(const h5reader_population *population) {
    return population->is_edges ? H5READER_OK
                                : h5reader_fail(H5READER_ERROR_TYPE, "%s holds nodes, not edges",
                                                population->tree.where);
}

h5reader_status sonata_fail_contradiction(const sonata_lookup *lookup, uint64_t node) {
    return FAIL(H5READER_ERROR_FORMAT,
                "%s: the index %s contradicts %s about the edges of node %" PRIu64,
                lookup->edges->tree.where, h5reader_describe(lookup->end->node_ranges)->name,
                h5reader_describe(lookup->end->ids)->name, node);
}

/* Signed tables mark a node without edges by -1, so they are not read as unsigned. */
static bool is_signed(const h5reader_dataset *table) {
    return h5reader_describe(table)->element->type != H5READER_UINT64;
}

static h5reader_status check_table(const sonata_lookup *lookup, const h5reader_dataset *table) {
    if (sonata_rows(table) == 0 || sonata_width(table) == 2) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_FORMAT, "%s: %s has %" PRIu64 " columns, not 2",
                lookup->edges->tree.where, h5reader_describe(table)->name, sonata_width(table));
}

/* Takes over `rows`, which may be the NULL of a failure. The result is for free(). */
static h5reader_range *read_table(const sonata_lookup *lookup, h5reader_dataset *table,
                                  h5reader_selection *rows) {
    const uint64_t count = h5reader_selection_size(rows);
    h5reader_range *pairs = NULL;
    if (rows != NULL && check_table(lookup, table) == H5READER_OK) {
        pairs = allocate_zeroed(count, sizeof *pairs);
    }
    const h5reader_type type = is_signed(table) ? H5READER_INT64 : H5READER_UINT64;
    const h5reader_read read = {table, rows, type, pairs, count * sizeof *pairs, 0};
    if (pairs != NULL && sonata_read(lookup->call, &read, 1) != H5READER_OK) {
        free(pairs);
        pairs = NULL;
    }
    h5reader_selection_free(rows);
    return pairs;
}

static h5reader_status fail_outside(const sonata_lookup *lookup, const h5reader_dataset *table,
                                    sonata_node_range range, uint64_t limit, const char *unit) {
    return FAIL(H5READER_ERROR_FORMAT,
                "%s: %s gives node %" PRIu64 " the range [%" PRId64 ", %" PRId64
                "), which is not within the %" PRIu64 " %s",
                lookup->edges->tree.where, h5reader_describe(table)->name, range.node,
                (int64_t)range.begin, (int64_t)range.end, limit, unit);
}

h5reader_status sonata_index_rows(const sonata_lookup *lookup, const uint64_t *ids, uint64_t first,
                                  size_t count, buffer *rows) {
    h5reader_dataset *table = lookup->end->node_ranges;
    h5reader_range *pairs =
        read_table(lookup, table,
                   ids != NULL ? h5reader_select_indices(ids, count)
                               : h5reader_select_strided(first, first + count, 1));
    const uint64_t largest = is_signed(table) ? INT64_MAX : UINT64_MAX;
    const uint64_t limit = sonata_rows(lookup->end->edge_ranges);
    h5reader_status status = sonata_made(pairs);
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        const sonata_node_range range = {ids != NULL ? ids[i] : first + i, pairs[i].begin,
                                         pairs[i].end};
        if (range.begin < range.end && range.end <= largest) {
            status = range.end <= limit
                         ? buffer_append(rows, &range, sizeof range)
                         : fail_outside(lookup, table, range, limit, "rows of range_to_edge_id");
        }
    }
    free(pairs);
    return status;
}

static h5reader_selection *select_rows(const sonata_node_range *rows, size_t count) {
    buffer ranges = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        status = append_range(&ranges, rows[i].begin, rows[i].end);
    }
    return finish_ranges(&ranges, status);
}

static h5reader_status visit_pairs(const sonata_lookup *lookup, const sonata_node_range *rows,
                                   size_t count, const h5reader_range *pair, sonata_visitor *visit,
                                   void *context) {
    const uint64_t limit = lookup->edges->info.size;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t row = rows[i].begin; row < rows[i].end; row++, pair++) {
            const sonata_node_range range = {rows[i].node, pair->begin, pair->end};
            if (range.begin != range.end) {
                TRY(range.begin < range.end && range.end <= limit
                        ? visit(context, range)
                        : fail_outside(lookup, lookup->end->edge_ranges, range, limit, "edges"));
            }
        }
    }
    return H5READER_OK;
}

h5reader_status sonata_index_edges(const sonata_lookup *lookup, const sonata_node_range *rows,
                                   size_t count, const sonata_id_set *wanted, sonata_visitor *visit,
                                   void *context) {
    h5reader_selection *selected = select_rows(rows, count);
    const uint64_t pair_count = h5reader_selection_size(selected);
    h5reader_range *pairs = read_table(lookup, lookup->end->edge_ranges, selected);
    TRY(sonata_made(pairs));
    h5reader_status status = visit_pairs(lookup, rows, count, pairs, visit, context);
    if (status == H5READER_OK && wanted != NULL) {
        sonata_index_sample sample = {.lookup = lookup, .wanted = wanted};
        status =
            sonata_read_sample(&sample, pairs, pair_count, wanted->all || count < wanted->count);
        if (status == H5READER_OK) {
            status = visit_pairs(lookup, rows, count, pairs, sonata_compare_with_sample, &sample);
        }
        status = status == H5READER_OK ? sonata_check_unlisted(&sample) : status;
    }
    free(pairs);
    return status;
}

static h5reader_status scan_block(const sonata_lookup *lookup, h5reader_range block, uint64_t *ids,
                                  sonata_visitor *visit, void *context) {
    const uint64_t count = block.end - block.begin;
    h5reader_selection *rows = h5reader_select_ranges(&block, 1);
    const h5reader_read read = {lookup->end->ids,    rows, H5READER_UINT64, ids,
                                count * sizeof *ids, 0};
    h5reader_status status = rows != NULL ? sonata_read(lookup->call, &read, 1) : sonata_made(rows);
    h5reader_selection_free(rows);
    for (uint64_t first = 0, i = 1; status == H5READER_OK && i <= count; i++) {
        if (i == count || ids[i] != ids[first]) {
            status = visit(context,
                           (sonata_node_range){ids[first], block.begin + first, block.begin + i});
            first = i;
        }
    }
    return status;
}

h5reader_status sonata_scan_edges(const sonata_lookup *lookup, h5reader_range edges,
                                  sonata_visitor *visit, void *context) {
    uint64_t *ids =
        allocate_zeroed(smaller(edges.end - edges.begin, SONATA_SCAN_ROWS), sizeof *ids);
    h5reader_status status = sonata_made(ids);
    for (uint64_t begin = edges.begin; status == H5READER_OK && begin < edges.end;
         begin += SONATA_SCAN_ROWS) {
        const h5reader_range block = {begin, smaller(edges.end, begin + SONATA_SCAN_ROWS)};
        status = scan_block(lookup, block, ids, visit, context);
    }
    free(ids);
    return status;
}
