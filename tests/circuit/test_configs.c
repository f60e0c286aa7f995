/* From the ways of writing a config to its populations. */
#include "fixtures.h"

#include <h5reader/layer.h>

#include <sys/stat.h>
#include <unistd.h>

/* JSON is easier to read here with single quotes. */
static const char *write_json(const char *name, const char *text) {
    char json[512];
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = strchr(json, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return write_text(name, json);
}

#define NODES_IN(path) "'networks': {'nodes': [{'nodes_file': '" path "'}]}"

static int write_files(void **state) {
    (void)state;
    mkdir(scratch_path("net $x"), 0700);
    scratch_file("net $x/n.h5", write_grouped_nodes);
    scratch_file("n.h5", write_grouped_nodes);
    scratch_file("e.h5", write_plain_edges);
    write_json("net $x/circuit.json", "{'node_sets_file': 'sets.json', " NODES_IN("n.h5") "}");
    write_json("net $x/dir.json", "{" NODES_IN("${configdir}/n.h5") "}");
    write_json("net $x/sets.json", "{'a': {'node_id': 1}, 'b': {'node_id': [1, 2]}}");
    write_json("circuit_config.json", "{" NODES_IN("n.h5") "}");
    write_json("more.json", "{'b': {'node_id': [1, 2, 3]}, 'c': ['a']}");
    write_json("run.json", "{'run': {}, 'node_sets_file': 'more.json'}");
    return 0;
}

static h5reader_circuit *open_text(const char *text) {
    test_context("%s", text);
    return open_test_circuit(write_json("config.json", text), "");
}

static void check_nodes(h5reader_circuit *circuit) {
    h5reader_population *nodes = h5reader_circuit_nodes(circuit, "n");
    h5reader_close_circuit(circuit);
    assert_made(nodes);
    assert_int_equal(h5reader_describe_population(nodes)->size, NODE_COUNT);
    h5reader_close_population(nodes);
}

static void every_way_to_name_a_file_leads_to_it(void **state) {
    (void)state;
    static const char *const configs[] = {
        "\xEF\xBB\xBF{\r\n" NODES_IN("././n.h5") "}\r\n",
        "{'manifest': {'$A': '$A_B/.', '$A_B': '.', 'F': 'n'}, " NODES_IN("$A/${F}.h5") "}",
        "{'manifest': {'$BASE': '${configdir}', '$UNUSED': '$UNUSED'}, " NODES_IN("$BASE/n.h5") "}",
        "{'networks': {'edges': [], 'nodes': [{'nodes_file': 'n.h5', 'node_types_file': null, "
        "'populations': {'n': {}}}, {'nodes_file': 'n.h5', 'enabled': false}]}}",
        "{'manifest': {'$x': '$'}, 'network': 'net ${x}x/dir.json'}",
        "{'run': {}}",
        "{'simulation': 'run.json'}",
    };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        check_nodes(open_text(configs[i]));
    }
}

static void paths_survive_a_change_of_folder(void **state) {
    (void)state;
    char *home = getcwd(NULL, 0);
    assert_that(home != NULL && chdir(scratch_path("net $x")) == 0, "cannot change folder");
    h5reader_circuit *circuit = open_test_circuit("circuit.json", "");
    h5reader_circuit *of_bmtk = open_text("{'network': '${workingdir}/dir.json'}");
    assert_int_equal(chdir(home), 0);
    free(home);
    check_nodes(circuit);
    check_nodes(of_bmtk);
}

static uint64_t set_size(h5reader_circuit *circuit, const char *name) {
    h5reader_population *nodes = h5reader_circuit_nodes(circuit, NULL);
    h5reader_selection *set = h5reader_circuit_node_set(circuit, name, nodes);
    assert_made(set);
    const uint64_t size = h5reader_selection_size(set);
    h5reader_selection_free(set);
    h5reader_close_population(nodes);
    return size;
}

static void later_node_sets_replace_the_circuit_s(void **state) {
    (void)state;
    h5reader_circuit *circuit =
        open_text("{'manifest': {'$x': '$'}, 'network': 'net ${x}x/circuit.json', "
                  "'simulation': 'run.json', 'node_sets': {'d': {}}}");
    h5reader_population_list *names = h5reader_circuit_node_sets(circuit);
    assert_made(names);
    assert_int_equal(names->count, 4);
    assert_string_equal(names->names[3], "d");
    h5reader_population_list_free(names);
    assert_int_equal(set_size(circuit, "b"), 3);
    assert_int_equal(set_size(circuit, "c"), 1);
    assert_fails(h5reader_circuit_add_node_sets(circuit, scratch_path("gone.json")),
                 H5READER_ERROR_NOT_FOUND, "gone.json");
    assert_ok(h5reader_circuit_add_node_sets(circuit, scratch_path("net $x/sets.json")));
    assert_int_equal(set_size(circuit, "b"), 2);
    assert_int_equal(set_size(circuit, "d"), NODE_COUNT);
    h5reader_close_circuit(circuit);
}

static void a_missing_file_fails_only_what_needs_it(void **state) {
    (void)state;
    h5reader_circuit *circuit = open_text(
        "{'node_sets_file': 'gone.json', 'networks': {'nodes': [{'nodes_file': 'gone.h5'}, "
        "{'nodes_file': 'n.h5'}], 'edges': [{'edges_file': 'lost.h5', 'populations': {'f': {}}}, "
        "{'edges_file': 'e.h5', 'populations': {'e': {'type': 'chemical'}}}]}}");
    h5reader_population *edges = h5reader_circuit_edges(circuit, "e");
    assert_made(edges);
    assert_string_equal(h5reader_describe_population(edges)->config_type, "chemical");
    h5reader_close_population(edges);
    const h5reader_status status = H5READER_ERROR_NOT_FOUND;
    assert_refused(h5reader_circuit_edges(circuit, "f"), status, "lost.h5");
    assert_refused(h5reader_circuit_edges(circuit, "g"), status, "it has 'e', 'f'");
    assert_refused(h5reader_circuit_nodes(circuit, NULL), status, "gone.h5");
    assert_refused(h5reader_circuit_populations(circuit, H5READER_POPULATION_NODES), status,
                   "gone.h5");
    assert_refused(h5reader_circuit_node_sets(circuit), status, "gone.json");
    h5reader_fail(H5READER_ERROR_OPTION, "earlier");
    check_nodes(circuit);
    assert_string_equal(h5reader_error_message(), "earlier");
}

static void bad_configs_are_refused_with_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\n'networks': {},\n}", "line 3: not valid JSON"},
        {"{'networks': {}, 'networks': {}}", "duplicate"},
        {"[]", "not hold a JSON object"},
        {"{'a': 1}", "leads to no circuit"},
        {"{'network': 'config.json'}", "cycle"},
        {"{'networks': {'nodes': {}}}", "'nodes' must be a list"},
        {"{'networks': {'edges': [{'nodes_file': 'n.h5'}]}}", "no 'edges_file'"},
        {"{" NODES_IN("$DIR/n.h5") "}", "no text for $DIR"},
        {"{'manifest': {'$A': '$B$B', '$B': '$A'}, " NODES_IN("$A") "}", "cycle"},
        {"{'networks': {'nodes': [{'nodes_file': 'n.h5'}, {'nodes_file': 'n.h5'}]}}", "'n' twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        h5reader_circuit *circuit = open_text(cases[i][0]);
        assert_refused(h5reader_circuit_nodes(circuit, "n"), H5READER_ERROR_FORMAT, cases[i][1]);
        h5reader_close_circuit(circuit);
    }
    assert_refused(open_test_circuit(scratch_path("n.h5"), ""), H5READER_ERROR_FORMAT, "binary");
    assert_refused(open_test_circuit(scratch_path("net $x"), ""), H5READER_ERROR_IO, "directory");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_to_name_a_file_leads_to_it),
        cmocka_unit_test(paths_survive_a_change_of_folder),
        cmocka_unit_test(later_node_sets_replace_the_circuit_s),
        cmocka_unit_test(a_missing_file_fails_only_what_needs_it),
        cmocka_unit_test(bad_configs_are_refused_with_the_cause),
    };
    return RUN_TESTS(argc, argv, tests, write_files);
}
