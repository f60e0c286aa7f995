/* Fails the Nth allocation of each call, for every N and on each rank in turn. All ranks must get
 * the error, nothing may leak, and the call must work when it is repeated. */
#include "fixtures.h"
#include "injection.h"

#include <h5reader/layer.h>

static h5reader_selection *ids; /* 5, 1, 4, 2 */
static h5reader_selection *everyone;

static h5reader_status status_of(const void *made) {
    return made != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status list_populations(const every_kind *all) {
    h5reader_population_list *list =
        h5reader_list_populations(all->files[NODES], H5READER_POPULATION_NODES);
    const h5reader_status status = status_of(list);
    assert_true(list == NULL || list->count == 1);
    h5reader_population_list_free(list);
    return status;
}

static h5reader_status open_population(h5reader_population *population) {
    const h5reader_status status = status_of(population);
    h5reader_close_population(population);
    return status;
}

static h5reader_status open_nodes(const every_kind *all) {
    return open_population(h5reader_open_nodes(all->files[NODES], NULL));
}

static h5reader_status open_edges(const every_kind *all) {
    return open_population(h5reader_open_edges(all->files[EDGES], NULL));
}

static h5reader_status open_report(const every_kind *all) {
    h5reader_report *report = h5reader_open_report(all->files[REPORT], NULL);
    const h5reader_status status = status_of(report);
    h5reader_close_report(report);
    return status;
}

static h5reader_status open_spikes(const every_kind *all) {
    h5reader_spikes *spikes = h5reader_open_spikes(all->files[SPIKES], NULL);
    const h5reader_status status = status_of(spikes);
    h5reader_close_spikes(spikes);
    return status;
}

static h5reader_status read_columns(const every_kind *all) {
    char *texts[3][4];
    double layers[4];
    const h5reader_column columns[] = {
        {sizeof *columns, "name", H5READER_STRING, texts[0], sizeof *texts, 0, 0, NULL},
        {sizeof *columns, "mtype", H5READER_STRING, texts[1], sizeof *texts, 0, 0, NULL},
        {sizeof *columns, "region", H5READER_STRING, texts[2], sizeof *texts, 0, 0,
         &(const char *){"none"}},
        {sizeof *columns, "layer", H5READER_FLOAT64, layers, sizeof layers, 0, 0, &(double){-1}},
    };
    const h5reader_status status =
        h5reader_read_columns(all->nodes, ids, columns, COUNT_OF(columns));
    if (status == H5READER_OK) {
        assert_string_equal(texts[0][0], "cell 5");
        assert_string_equal(texts[1][3], node_mtype(THREE_GROUPS, 2));
        assert_string_equal(texts[2][3], "none");
        assert_true(layers[0] == -1 && layers[1] == 1);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            h5reader_free_strings(texts[i], COUNT_OF(*texts));
        }
    }
    return status;
}

static h5reader_status read_library(const every_kind *all) {
    char *library[3 * MTYPES];
    const h5reader_status status =
        h5reader_read_library(all->nodes, "mtype", library, sizeof library);
    if (status == H5READER_OK) {
        assert_string_equal(library[MTYPES + 1], "L4");
        h5reader_free_strings(library, COUNT_OF(library));
    }
    return status;
}

static h5reader_status check_found(h5reader_selection *found) {
    const h5reader_status status = status_of(found);
    uint64_t expected = 0;
    for (uint64_t edge = 0; edge < 300; edge++) {
        const uint64_t node = edge_node(&(edge_variant){.edge_count = 300}, true, edge);
        expected += node == 1 || node == 2 || node == 4 || node == 5;
    }
    assert_true(found == NULL || h5reader_selection_size(found) == expected);
    h5reader_selection_free(found);
    return status;
}

static h5reader_status use_index(const every_kind *all) {
    uint64_t offsets[5];
    return check_found(h5reader_afferent_edges_by_node(all->edges, ids, offsets, sizeof offsets));
}

static h5reader_status scan_edges(const every_kind *all) {
    return check_found(h5reader_afferent_edges(all->unindexed, ids));
}

static h5reader_status find_connections(const every_kind *all) {
    return check_found(h5reader_connecting_edges(all->edges, everyone, ids));
}

static h5reader_status check_indices(const every_kind *all) {
    return h5reader_check_indices(all->edges);
}

static h5reader_status read_report(const every_kind *all) {
    h5reader_frames *frames = h5reader_read_report(all->report, ids, 11, 12, 3, H5READER_FLOAT64);
    const h5reader_status status = status_of(frames);
    assert_true(frames == NULL || (frames->frame_count == 4 && frames->element_count == 1));
    h5reader_frames_free(frames);
    return status;
}

static h5reader_status read_spikes(const every_kind *all) {
    h5reader_spike_list *list = h5reader_read_spikes(all->spikes, ids, -INFINITY, INFINITY);
    const h5reader_status status = status_of(list);
    assert_true(list == NULL || list->count == 4 * 5000 / SPIKE_NODES);
    h5reader_spike_list_free(list);
    return status;
}

typedef struct {
    const char *name;
    h5reader_status (*run)(const every_kind *);
} step;

static const step collective_steps[] = {
    {"list", list_populations},   {"open nodes", open_nodes},   {"open edges", open_edges},
    {"open report", open_report}, {"open spikes", open_spikes}, {"check", check_indices},
};
static const step reading_steps[] = {
    {"columns", read_columns},     {"library", read_library}, {"index", use_index},
    {"scan", scan_edges},          {"report", read_report},   {"spikes", read_spikes},
    {"connect", find_connections},
};

/* Gives the number of calls that failed. */
static uint64_t sweep_rank(const every_kind *all, const step *call, int victim) {
    uint64_t failures = 0;
    for (uint64_t number = 1;; number++) {
        test_context("%s: allocation %d on rank %d", call->name, (int)number, victim);
        inject(test_rank() == victim ? FAULT_NO_MEMORY : FAULT_NONE, number, number % 2 == 0);
        const h5reader_status status = call->run(all);
        const bool reached = test_max(injection_end()) != 0;
        assert_int_equal(test_sum(status), status * (uint64_t)test_rank_count());
        if (status != H5READER_OK) {
            assert_fails(status, reached ? H5READER_ERROR_MEMORY : H5READER_OK, NULL);
            failures++;
        }
        if (!reached) {
            return failures;
        }
    }
}

static void sweep(const char *options, const step *steps, size_t count) {
    const size_t allocations = live_allocations();
    ids = SELECT(5, 1, 4, 2);
    everyone = h5reader_select_all();
    const every_kind all = open_every_kind(options);
    for (size_t i = 0; i < count; i++) {
        uint64_t failures = 0;
        for (int victim = 0; victim < test_rank_count(); victim++) {
            failures += sweep_rank(&all, &steps[i], victim);
        }
        assert_true(failures > 0);
    }
    close_every_kind(&all);
    h5reader_selection_free(ids);
    h5reader_selection_free(everyone);
    assert_int_equal(live_allocations(), allocations);
}

static void opening_survives_any_failed_allocation(void **state) {
    (void)state;
    sweep("backend=collective", collective_steps, COUNT_OF(collective_steps));
}

static void opening_survives_it_where_reads_are_local(void **state) {
    (void)state;
    sweep("backend=collective,collective_transfer=false", collective_steps,
          COUNT_OF(collective_steps));
}

static void reading_survives_any_failed_allocation(void **state) {
    (void)state;
    sweep("backend=collective", reading_steps, COUNT_OF(reading_steps));
}

static const char *config;
static h5reader_circuit *circuit;
static h5reader_population *typed;

/* From the config to a typed population, and the text files on the way. */
static h5reader_status open_circuit(const every_kind *all) {
    h5reader_circuit *own = h5reader_open_circuit(h5reader_file_reader(all->files[NODES]), config);
    h5reader_population_list *sets = own != NULL ? h5reader_circuit_node_sets(own) : NULL;
    const h5reader_status status =
        sets != NULL ? open_population(h5reader_circuit_nodes(own, "n")) : status_of(sets);
    h5reader_population_list_free(sets);
    h5reader_close_circuit(own);
    return status;
}

static h5reader_status select_node_set(const every_kind *all) {
    (void)all;
    h5reader_selection *set = h5reader_circuit_node_set(circuit, "s", typed);
    const h5reader_status status = status_of(set);
    assert_true(set == NULL || h5reader_selection_size(set) == 2);
    h5reader_selection_free(set);
    return status;
}

static void circuits_survive_any_failed_allocation(void **state) {
    (void)state;
    if (H5READER_HAVE_JANSSON + H5READER_HAVE_CSV < 2) {
        skip();
    }
    config = write_typed_circuit("node_type_id ei gain\n0 e 1\n1 i 2\n",
                                 "{\"s\": [\"a\", \"b\"], \"b\": {\"node_id\": 9}, \"a\": {\"ei\": "
                                 "{\"$regex\": \"e\"}, \"gain\": 1, \"mtype\": \"L2\"}}");
    const size_t allocations = live_allocations();
    circuit = open_test_circuit(config, "backend=collective");
    typed = h5reader_circuit_nodes(circuit, NULL);
    const every_kind all = {.files[NODES] = h5reader_describe_population(typed)->file};
    const step steps[] = {{"circuit", open_circuit}, {"node set", select_node_set}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_true(sweep_rank(&all, &steps[i], (int)(i + 1) % test_rank_count()) > 0);
    }
    h5reader_close_population(typed);
    h5reader_close_circuit(circuit);
    assert_int_equal(live_allocations(), allocations);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_survives_any_failed_allocation),
        cmocka_unit_test(opening_survives_it_where_reads_are_local),
        cmocka_unit_test(reading_survives_any_failed_allocation),
        cmocka_unit_test(circuits_survive_any_failed_allocation),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_every_kind);
}
