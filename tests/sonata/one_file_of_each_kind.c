#include "fixtures.h"

static const char *paths[KINDS];

static void write_unindexed_edges(const char *path) {
    write_edge_file(path, &(edge_variant){.edge_count = 300});
}

int write_every_kind(void **state) {
    (void)state;
    paths[NODES] = scratch_file("nodes.h5", write_grouped_nodes);
    paths[EDGES] = scratch_file("edges.h5", write_plain_edges);
    paths[UNINDEXED] = scratch_file("unindexed.h5", write_unindexed_edges);
    paths[REPORT] = scratch_file("report.h5", write_plain_report);
    paths[SPIKES] = scratch_file("spikes.h5", write_plain_spikes);
    return 0;
}

every_kind open_every_kind(const char *options) {
    every_kind all;
    h5reader *reader = test_reader("%s", options);
    for (size_t i = 0; i < KINDS; i++) {
        all.files[i] = h5reader_open_file(reader, paths[i]);
    }
    h5reader_destroy(reader);
    assert_made(all.nodes = h5reader_open_nodes(all.files[NODES], NULL));
    assert_made(all.edges = h5reader_open_edges(all.files[EDGES], NULL));
    assert_made(all.unindexed = h5reader_open_edges(all.files[UNINDEXED], NULL));
    assert_made(all.report = h5reader_open_report(all.files[REPORT], NULL));
    assert_made(all.spikes = h5reader_open_spikes(all.files[SPIKES], NULL));
    return all;
}

void close_every_kind(const every_kind *all) {
    for (size_t i = 0; i < KINDS; i++) {
        h5reader_close_file(all->files[i]);
    }
    h5reader_close_population(all->nodes);
    h5reader_close_population(all->edges);
    h5reader_close_population(all->unindexed);
    h5reader_close_report(all->report);
    h5reader_close_spikes(all->spikes);
}
