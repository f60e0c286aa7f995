/* The collective MPI calls of each public call. At scale, each costs a trip up and down a tree. */
#include "../views/counting.h"
#include "fixtures.h"
#include "sonata/schema.h"

#include <h5reader/layer.h>

/* Of one h5reader_read_many. */
enum { BATCH = 3 };

static every_kind all;
static h5reader *reader;
static h5reader_selection *mine;

/* A reader's first batch also finds out where its ranks are. */
static int open_all(void **state) {
    write_every_kind(state);
    all = open_every_kind("backend=collective");
    reader = h5reader_file_reader(all.files[NODES]);
    mine = SELECT((uint64_t)test_rank());
    h5reader_selection_free(h5reader_afferent_edges(all.edges, mine));
    return 0;
}

#define assert_making(expected, call, release)                    \
    do {                                                          \
        void *made = NULL;                                        \
        assert_collective_calls(reader, expected, made = (call)); \
        assert_made(made);                                        \
        assert_collective_calls(reader, 0, release(made));        \
    } while (0)

static void listing_and_opening(void **state) {
    (void)state;
    h5reader_file *const *files = all.files;
    assert_making(5, h5reader_list_populations(files[NODES], H5READER_POPULATION_NODES),
                  h5reader_population_list_free);
    assert_making(9, h5reader_open_nodes(files[NODES], NULL), h5reader_close_population);
    assert_making(8, h5reader_open_edges(files[EDGES], NULL), h5reader_close_population);
    assert_making(8 + BATCH, h5reader_open_report(files[REPORT], NULL), h5reader_close_report);
    assert_making(8, h5reader_open_spikes(files[SPIKES], NULL), h5reader_close_spikes);
}

static void looking_up_edges(void **state) {
    (void)state;
    uint64_t out[2];
    h5reader_population *edges = all.edges;
    assert_making(2 + 3 * BATCH, h5reader_afferent_edges(edges, mine), h5reader_selection_free);
    assert_making(2 + 3 * BATCH, h5reader_efferent_edges(edges, mine), h5reader_selection_free);
    assert_making(2 + 3 * BATCH, h5reader_afferent_edges_by_node(edges, mine, out, sizeof out),
                  h5reader_selection_free);
    assert_making(2 + 3 * BATCH, h5reader_efferent_edges_by_node(edges, mine, out, sizeof out),
                  h5reader_selection_free);
    assert_making(2 + 8 * BATCH, h5reader_connecting_edges(edges, mine, mine),
                  h5reader_selection_free);
    assert_making(2 + BATCH, h5reader_afferent_edges(all.unindexed, mine), h5reader_selection_free);
    assert_collective_calls(reader, 2, assert_ok(h5reader_count_targets(edges, out)));
    assert_collective_calls(reader, 2, assert_ok(h5reader_count_sources(edges, out)));
    assert_collective_calls(reader, 4, assert_ok(h5reader_check_indices(edges)));
}

static void reading(void **state) {
    (void)state;
    double out[2];
    char *texts[3 * MTYPES];
    const size_t size = sizeof(h5reader_column);
    const h5reader_column columns[] = {
        {size, "weight", H5READER_FLOAT64, &out[0], sizeof *out, 0, 1, NULL},
        {size, "source_node_id", H5READER_FLOAT64, &out[1], sizeof *out, 0, 1, NULL}};
    assert_collective_calls(reader, 1 + BATCH,
                            assert_ok(h5reader_read_columns(all.edges, mine, columns, 2)));
    assert_collective_calls(reader, 1 + 3 * BATCH,
                            assert_ok(h5reader_read_column(all.nodes, mine, "mtype",
                                                           H5READER_STRING, texts, sizeof texts)));
    h5reader_free_strings(texts, 1);
    assert_collective_calls(
        reader, 1 + BATCH,
        assert_ok(h5reader_read_library(all.nodes, "mtype", texts, sizeof texts)));
    h5reader_free_strings(texts, COUNT_OF(texts));
    assert_making(1 + BATCH, h5reader_read_report(all.report, mine, 10, 11, 1, H5READER_FLOAT32),
                  h5reader_frames_free);
    assert_making(1 + BATCH,
                  h5reader_read_report_inclusive(all.report, mine, 10, 11, 1, H5READER_FLOAT32),
                  h5reader_frames_free);
    assert_making(2 + 2 * BATCH, h5reader_read_spikes(all.spikes, mine, 0, 9),
                  h5reader_spike_list_free);
    assert_making(2 + 2 * BATCH, h5reader_read_spikes_inclusive(all.spikes, mine, 0, 9),
                  h5reader_spike_list_free);
}

static void circuits(void **state) {
    (void)state;
    if (!H5READER_READS_CIRCUITS) {
        skip();
    }
    const char *sets = write_text("sets.json", "{\"low\": {\"x\": {\"$lt\": 2}}}");
    const char *config =
        write_text("circuit.json",
                   "{\"networks\": {\"nodes\": [{\"nodes_file\": \"nodes.h5\"}], "
                   "\"edges\": [{\"edges_file\": \"edges.h5\", \"populations\": {\"e\": {}}}]}}");
    assert_making(3, h5reader_open_circuit(reader, config), h5reader_close_circuit);
    h5reader_circuit *circuit = h5reader_open_circuit(reader, config);
    assert_making(10, h5reader_circuit_populations(circuit, H5READER_POPULATION_NODES),
                  h5reader_population_list_free);
    assert_making(12, h5reader_circuit_nodes(circuit, "n"), h5reader_close_population);
    assert_making(11, h5reader_circuit_edges(circuit, "e"), h5reader_close_population);
    assert_collective_calls(reader, 4, assert_ok(h5reader_circuit_add_node_sets(circuit, sets)));
    assert_making(2, h5reader_circuit_node_sets(circuit), h5reader_population_list_free);
    assert_making(4 + 2 * BATCH, h5reader_circuit_node_set(circuit, "low", all.nodes),
                  h5reader_selection_free);
    h5reader_close_circuit(circuit);
}

static void only_rank_0_reads_the_metadata_of_a_population(void **state) {
    (void)state;
    const h5reader_file *view = all.edges->tree.view;
    const uint64_t requests = test_statistics(all.files[EDGES]).metadata_requests +
                              test_statistics(view).metadata_requests;
    assert_int_equal(requests > 0, test_rank() == 0);
}

static void on_a_view_one_rank_opens_and_reads_alone(void **state) {
    (void)state;
    h5reader_file *view = h5reader_open_view(all.files[EDGES], "/edges");
    if (is_last_rank()) {
        h5reader_population *edges = NULL;
        assert_collective_calls(reader, 0, edges = h5reader_open_edges(view, NULL));
        assert_making(0, h5reader_afferent_edges(edges, mine), h5reader_selection_free);
        assert_collective_calls(reader, 0, assert_ok(h5reader_check_indices(edges)));
        h5reader_close_population(edges);
    }
    h5reader_close_file(view);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_rank_0_reads_the_metadata_of_a_population),
        cmocka_unit_test(listing_and_opening),
        cmocka_unit_test(looking_up_edges),
        cmocka_unit_test(reading),
        cmocka_unit_test(circuits),
        cmocka_unit_test(on_a_view_one_rank_opens_and_reads_alone),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, open_all);
}
