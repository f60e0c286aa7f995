#include "sonata/index_sample.h"

/* Leaves out an edge that the population lacks, such as the one before the first. */
static void add_edge(sonata_index_sample *sample, uint64_t edge) {
    if (edge < sample->lookup->edges->info.size) {
        const size_t place = count_up_to(sample->edges, sample->count, edge);
        memmove(&sample->edges[place + 1], &sample->edges[place],
                (sample->count++ - place) * sizeof edge);
        sample->edges[place] = edge;
    }
}

h5reader_status sonata_read_sample(sonata_index_sample *sample, const h5reader_range *ranges,
                                   uint64_t count, bool some_have_none) {
    const uint64_t taken = smaller(count, SONATA_SAMPLED_RANGES);
    for (uint64_t i = 0; i < taken; i++) {
        const h5reader_range range = ranges[i * (count - 1) / larger(taken - 1, 1)];
        add_edge(sample, range.begin - 1);
        add_edge(sample, range.begin);
        add_edge(sample, range.end - 1);
        add_edge(sample, range.end);
    }
    if (some_have_none) {
        add_edge(sample, 0);
        add_edge(sample, sample->lookup->edges->info.size - 1);
    }
    h5reader_selection *edges = h5reader_select_indices(sample->edges, sample->count);
    TRY(sonata_made(edges));
    const h5reader_read read = {sample->lookup->end->ids, edges, H5READER_UINT64, sample->nodes,
                                sizeof sample->nodes,     0};
    const h5reader_status status = sonata_read(sample->lookup->call, &read, 1);
    h5reader_selection_free(edges);
    return status;
}

h5reader_status sonata_compare_with_sample(void *context, sonata_node_range edges) {
    sonata_index_sample *sample = context;
    for (size_t i = count_up_to(sample->edges, sample->count, edges.end - 1);
         i > 0 && sample->edges[i - 1] >= edges.begin; i--) {
        if (sample->nodes[i - 1] != edges.node) {
            return sonata_fail_contradiction(sample->lookup, edges.node);
        }
        sample->is_listed[i - 1] = true;
    }
    return H5READER_OK;
}

h5reader_status sonata_check_unlisted(const sonata_index_sample *sample) {
    const uint64_t indexed_nodes = sonata_rows(sample->lookup->end->node_ranges);
    for (size_t i = 0; i < sample->count; i++) {
        const uint64_t node = sample->nodes[i];
        if (!sample->is_listed[i] &&
            (node >= indexed_nodes || sonata_has_id(sample->wanted, node))) {
            return sonata_fail_contradiction(sample->lookup, node);
        }
    }
    return H5READER_OK;
}
