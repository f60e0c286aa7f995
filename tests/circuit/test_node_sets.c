/* Node sets over the grouped nodes, whose 60 ids fit the bits of a word. */
#include "fixtures.h"

#include <locale.h>

#define BIT(id) (UINT64_C(1) << (id))
#define BELOW(id) (BIT(id) - 1)

/* Of nodes 1 to 4. */
static const char table[] = "node_type_id model weight layer big letter\n"
                            "0 virtual 1 9 9007199254740992 \xc3\xa9\n"
                            "1 point 0.5 9 9007199254740993 e\n"
                            "2 NULL NULL NULL 0 NULL\n"
                            "3 point 0 9 0 ee\n";

/* The set "s", with a few others for it to name. JSON is written here with single quotes. */
static h5reader_circuit *open_with_set(const char *set, const char *options) {
    char json[512];
    snprintf(json, sizeof json,
             "{'s': %s, 'low': {'x': {'$lt': 2}}, 'ids': {'node_id': [9, 1]}, "
             "'both': ['low', 'ids'], 'loop': ['low', 's']}",
             set);
    for (char *quote = strchr(json, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    test_context("%s with %s", set, options);
    return open_test_circuit(write_typed_circuit(table, json), options);
}

static uint64_t bits_of(h5reader_selection *set) {
    uint64_t ids[NODE_COUNT];
    uint64_t bits = 0;
    assert_ok(h5reader_selection_indices(set, NODE_COUNT, ids, sizeof ids));
    for (size_t i = 0; i < h5reader_selection_size(set); i++) {
        assert_true(bits < BIT(ids[i]));
        bits |= BIT(ids[i]);
    }
    h5reader_selection_free(set);
    return bits;
}

static uint64_t with_mtype(const char *mtype) {
    uint64_t bits = 0;
    for (uint64_t node = 0; node < NODE_COUNT; node++) {
        bits |= strcmp(node_mtype(THREE_GROUPS, node), mtype) == 0 ? BIT(node) : 0;
    }
    return bits;
}

static const char *const readers[] = {"backend=collective", "backend=serial", "backend=phdf5",
                                      "backend=collective,collective_transfer=false"};

static void each_kind_of_rule_gives_its_nodes(void **state) {
    (void)state;
    const struct {
        const char *set;
        uint64_t nodes;
    } cases[] = {
        {"{'x': [7.25, 3, 0.25]}", BIT(0) | BIT(7)},
        {"{'dynamics_params/current': {'$gt': -5, '$lte': -3}}", BIT(3) | BIT(4)},
        {"{'x': {'$gte': 58.25}}", BIT(58) | BIT(59)},
        {"{'name': ['cell 5', 'cell', 'cell 12']}", BIT(5) | BIT(12)},
        {"{'mtype': ['L1', 'L5']}", with_mtype("L1") | with_mtype("L5")},
        {"{'mtype': {'$regex': '[2-3]$'}}", with_mtype("L2") | with_mtype("L3")},
        {"{'name': {'$regex': '^(?:\\\\w+?)\\\\s[\\\\d\\\\-]$'}}", BELOW(10)},
        {"{'name': {'$regex': '[[:space:]]5\\\\d\\\\.?'}}", BELOW(60) - BELOW(50)},
        {"{'model': 'point'}", BIT(2) | BIT(4)},
        {"{'model': {'$regex': ''}}", BIT(1) | BIT(2) | BIT(4)},
        {"{'weight': {'$lt': 1}}", BIT(2) | BIT(4)},
        {"{'weight': true}", BIT(1)},
        {"{'big': 9007199254740993}", BIT(2)},
        {"{'big': {'$lt': 1}}", BIT(3) | BIT(4)},
        {"{'layer': {'$gte': 1}, 'node_id': {'$lt': 9}}", BIT(1) | BIT(2) | BIT(4) | BIT(7)},
        {"{'model': 'point', 'node_id': [4, 5], 'population': ['m', 'n']}", BIT(4)},
        {"{'node_id': [59, 60, 3, 3]}", BIT(3) | BIT(59)},
        {"{'node_id': [], 'mtype': 'L1'}", 0},
        {"{'mtype': []}", 0},
        {"{'population': 'm', 'its_own_column': 1}", 0},
        {"{'population': 'n'}", BELOW(NODE_COUNT)},
        {"['n']", BELOW(NODE_COUNT)},
        {"['both', 'low', 'ids']", BIT(0) | BIT(1) | BIT(9)},
        {"[]", 0},
        {"{'node_ids': [3, 5], 'populations': ['m', 'n']}", BIT(3) | BIT(5)},
        {"{'populations': 'm'}", 0},
        {"[1, 0, 60]", BIT(0) | BIT(1)},
        {"['all']", BELOW(NODE_COUNT)},
        {"{'letter': {'$regex': '^.$'}}", BIT(2)},
        {"{'letter': {'$regex': '^\\\\W\\\\W$'}}", BIT(1)},
    };
    setlocale(LC_ALL, "C.UTF-8"); /* which must not make the two bytes of a letter one */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        h5reader_circuit *circuit = open_with_set(cases[i].set, readers[i % COUNT_OF(readers)]);
        h5reader_population *nodes = h5reader_circuit_nodes(circuit, "n");
        assert_int_equal(bits_of(h5reader_circuit_node_set(circuit, "s", nodes)), cases[i].nodes);
        h5reader_close_population(nodes);
        h5reader_close_circuit(circuit);
    }
}

static void a_bad_set_is_named_and_spoils_no_other(void **state) {
    (void)state;
    static const struct {
        const char *set;
        h5reader_status status;
        const char *message;
    } cases[] = {
        {"['loop']", H5READER_ERROR_FORMAT, "'s' is in a cycle: it leads to 'loop'"},
        {"['lwo']", H5READER_ERROR_NOT_FOUND, "no node set 'lwo'; it has 'both'"},
        {"{'mtpye': 'L1'}", H5READER_ERROR_NOT_FOUND, "no column 'mtpye'"},
        {"[1, 'low']", H5READER_ERROR_FORMAT, "must hold names"},
        {"{'node_id': [1, -1]}", H5READER_ERROR_FORMAT, "'s': 'node_id' must be whole"},
        {"{'x': null}", H5READER_ERROR_FORMAT, "'x' takes"},
        {"{'name': ['a', 1]}", H5READER_ERROR_FORMAT, "mixes"},
        {"{'x': {'$ne': 1}}", H5READER_ERROR_FORMAT, "'$ne' is no operator"},
        {"{'mtype': 1}", H5READER_ERROR_TYPE, "'mtype' holds strings"},
        {"{'x': '1'}", H5READER_ERROR_TYPE, "/x"},
        {"{'model': 1}", H5READER_ERROR_TYPE, "line 2, column 'model'"},
        {"{'name': {'$regex': '('}}", H5READER_ERROR_FORMAT, "not valid"},
        {"{'name': {'$regex': '(?!a)'}}", H5READER_ERROR_UNSUPPORTED, "cannot use '(?!'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        h5reader_circuit *circuit = open_with_set(cases[i].set, readers[i % COUNT_OF(readers)]);
        h5reader_population *nodes = h5reader_circuit_nodes(circuit, "n");
        assert_refused(h5reader_circuit_node_set(circuit, "s", nodes), cases[i].status,
                       cases[i].message);
        assert_int_equal(bits_of(h5reader_circuit_node_set(circuit, "low", nodes)), BELOW(2));
        h5reader_close_population(nodes);
        h5reader_close_circuit(circuit);
    }
}

enum { MANY_NODES = 1200000 };

static void write_many_nodes(const char *path) {
    float *depths = test_allocate(MANY_NODES, sizeof *depths);
    for (size_t node = 0; node < MANY_NODES; node++) {
        const size_t tenths = node / 100000;
        depths[node] = (float)((double)tenths / 10);
    }
    const hid_t file = create_file(path);
    write_vector(file, "/nodes/many/0/depth", H5T_NATIVE_FLOAT, MANY_NODES, depths);
    close_file(file);
    free(depths);
}

static void the_job_reads_a_column_once_for_all_the_rules_on_it(void **state) {
    (void)state;
    scratch_file("many.h5", write_many_nodes);
    const char *config = write_text(
        "many.json", "{\"networks\": {\"nodes\": [{\"nodes_file\": \"many.h5\"}]}, \"node_sets\": {"
                     "\"a\": {\"depth\": 0.1}, \"b\": {\"depth\": {\"$gt\": 0.6, \"$lte\": 1.1}}, "
                     "\"s\": [\"b\", \"a\"]}}");
    for (size_t i = 0; i < COUNT_OF(readers); i += 3) {
        h5reader_circuit *circuit = open_test_circuit(config, readers[i]);
        h5reader_population *nodes = h5reader_circuit_nodes(circuit, NULL);
        h5reader_selection *set = h5reader_circuit_node_set(circuit, "s", nodes);
        /* As float32, 0.6 and 1.1 are a little more than that. */
        const h5reader_range expected[] = {{100000, 200000}, {600000, 1100000}};
        h5reader_range ranges[2];
        size_t count = 0;
        assert_ok(h5reader_selection_ranges(set, ranges, sizeof ranges, &count));
        assert_memory_equal(ranges, expected, sizeof expected);
        assert_int_equal(
            test_total_statistics(h5reader_describe_population(nodes)->file).bytes_read,
            MANY_NODES * sizeof(float));
        assert_in_range(test_statistics(h5reader_describe_population(nodes)->file).bytes_wanted, 1,
                        (MANY_NODES / (uint64_t)test_rank_count() + 1) * sizeof(float));
        h5reader_selection_free(set);
        h5reader_close_population(nodes);
        h5reader_close_circuit(circuit);
    }
}

static void write_numbered_nodes(const char *path) {
    const hid_t file = create_file(path);
    write_vector(file, "/nodes/first/node_id", H5T_NATIVE_INT, 2, (int[]){0, 1});
    write_vector(file, "/nodes/second/node_id", H5T_NATIVE_INT, 3, (int[]){0, 1, 2});
    write_vector(file, "/nodes/shifted/node_id", H5T_NATIVE_INT, 3, (int[]){0, 5, 6});
    write_vector(file, "/nodes/shuffled/node_id", H5T_NATIVE_INT, 3, (int[]){2, 0, 1});
    write_vector(file, "/nodes/shuffled/0/x", H5T_NATIVE_INT, 3, (int[]){7, 8, 9});
    close_file(file);
}

/* NULL after a failure. */
static h5reader_selection *set_of_numbered(const char *set, const char *population) {
    scratch_file("numbered.h5", write_numbered_nodes);
    const char *config = write_text(
        "numbered.json", "{\"networks\": {\"nodes\": [{\"nodes_file\": \"numbered.h5\"}]}, "
                         "\"node_sets\": {\"x\": {\"x\": 7}, \"global\": [1, 2, 4]}}");
    h5reader_circuit *circuit = open_test_circuit(config, "");
    h5reader_population *nodes = h5reader_circuit_nodes(circuit, population);
    h5reader_selection *found = h5reader_circuit_node_set(circuit, set, nodes);
    h5reader_close_population(nodes);
    h5reader_close_circuit(circuit);
    return found;
}

static void a_row_is_never_given_as_an_id_that_it_is_not(void **state) {
    (void)state;
    const h5reader_status status = H5READER_ERROR_UNSUPPORTED;
    assert_refused(set_of_numbered("x", "shuffled"), status, "node_id of row 0 is not 0");
    assert_refused(set_of_numbered("shifted", "shifted"), status, "node_id of row 1 is not 1");
    assert_int_equal(bits_of(set_of_numbered("second", "second")), BELOW(3));
}

static void global_ids_count_on_through_the_populations(void **state) {
    (void)state;
    assert_int_equal(bits_of(set_of_numbered("global", "first")), BIT(1));
    assert_int_equal(bits_of(set_of_numbered("global", "second")), BIT(0) | BIT(2));
}

#define ON_LAST_RANK(odd, usual) (is_last_rank() ? (odd) : (usual))

static void spoil_each_argument(const char *options) {
    const h5reader_status argument = H5READER_ERROR_ARGUMENT;
    const h5reader_status not_found = H5READER_ERROR_NOT_FOUND;
    h5reader_circuit *circuit = open_with_set("[]", options);
    const char *config = scratch_path("circuit.json");
    const char *sets = scratch_path("sets.json");
    assert_refused(open_test_circuit(ON_LAST_RANK(NULL, config), options), argument, "NULL");
    assert_refused(h5reader_circuit_populations(circuit, ON_LAST_RANK(2, 0)), argument, "or edges");
    assert_refused(h5reader_circuit_nodes(circuit, ON_LAST_RANK("m", "n")), not_found, "'m'");
    assert_fails(h5reader_circuit_add_node_sets(circuit, ON_LAST_RANK("", sets)), argument,
                 "empty");
    h5reader_population *nodes = h5reader_circuit_nodes(circuit, ON_LAST_RANK(NULL, "n"));
    assert_refused(h5reader_circuit_node_set(circuit, ON_LAST_RANK(NULL, "low"), nodes), argument,
                   "NULL");
    assert_null(h5reader_circuit_node_set(circuit, "low", ON_LAST_RANK(NULL, nodes)));
    if (test_rank_count() > 1) {
        const h5reader_status status = H5READER_ERROR_MISMATCH;
        assert_refused(open_test_circuit(ON_LAST_RANK(sets, config), options), status, "sets.json");
        assert_refused(h5reader_circuit_populations(circuit, ON_LAST_RANK(1, 0)), status, "edge");
        assert_fails(h5reader_circuit_add_node_sets(circuit, ON_LAST_RANK(config, sets)), status,
                     "circuit.json");
        assert_refused(h5reader_circuit_node_set(circuit, ON_LAST_RANK("ids", "low"), nodes),
                       status, "node set 'ids'");
        assert_refused(ON_LAST_RANK(h5reader_circuit_node_sets(circuit),
                                    h5reader_circuit_populations(circuit, 0)),
                       status, "different calls");
    }
    assert_int_equal(bits_of(h5reader_circuit_node_set(circuit, "low", nodes)), BELOW(2));
    h5reader_close_population(nodes);
    h5reader_close_circuit(circuit);
}

static void a_missing_file_does_not_hide_that_ranks_differ(void **state) {
    (void)state;
    const char *config =
        write_text("lost.json", "{\"networks\": {\"nodes\": [{\"nodes_file\": \"lost.h5\"}]}}");
    h5reader_circuit *circuit = open_test_circuit(config, "");
    assert_null(h5reader_circuit_populations(circuit, test_rank() == 0 ? 0 : 1));
    assert_message_has(test_rank_count() > 1 ? "but on rank 0" : "lost.h5");
    h5reader_close_circuit(circuit);
}

static void each_bad_argument_on_one_rank_fails_all(void **state) {
    (void)state;
    spoil_each_argument(readers[0]);
    spoil_each_argument(readers[3]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_rule_gives_its_nodes),
        cmocka_unit_test(a_bad_set_is_named_and_spoils_no_other),
        cmocka_unit_test(the_job_reads_a_column_once_for_all_the_rules_on_it),
        cmocka_unit_test(a_row_is_never_given_as_an_id_that_it_is_not),
        cmocka_unit_test(global_ids_count_on_through_the_populations),
        cmocka_unit_test(a_missing_file_does_not_hide_that_ranks_differ),
        cmocka_unit_test(each_bad_argument_on_one_rank_fails_all),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
