/* Type tables as columns. Node i has the type i - 1, and only nodes 0, 1, 6, 7, ... store a layer.
 */
#include "fixtures.h"

static h5reader_population *open_typed(const char *table) {
    test_context("%s", table);
    h5reader_circuit *circuit = open_test_circuit(write_typed_circuit(table, "{}"), "");
    h5reader_population *nodes = h5reader_circuit_nodes(circuit, NULL);
    h5reader_close_circuit(circuit);
    return nodes;
}

/* Of nodes 3, 1 and 2, whose types are 2, 0 and 1. */
static h5reader_status read_three(h5reader_population *nodes, const char *name, h5reader_type type,
                                  size_t width, void *out, const void *otherwise) {
    h5reader_selection *rows = SELECT(3, 1, 2);
    const size_t bytes = 3 * width * h5reader_type_size(type);
    const h5reader_column column = {sizeof column, name, type, out, bytes, 0, width, otherwise};
    const h5reader_status status = h5reader_read_columns(nodes, rows, &column, 1);
    h5reader_selection_free(rows);
    return status;
}

static void check_texts(h5reader_population *nodes, const char *name, const char *expected) {
    char *texts[3];
    char joined[128];
    assert_ok(read_three(nodes, name, H5READER_STRING, 1, texts, &(const char *){"-"}));
    snprintf(joined, sizeof joined, "%s|%s|%s", texts[0], texts[1], texts[2]);
    h5reader_free_strings(texts, 3);
    assert_string_equal(joined, expected);
}

static void tables_read_alike_however_they_were_saved(void **state) {
    (void)state;
    static const char *const tables[] = {
        "node_type_id delay note\n0 2.5 \"a, \"\"b\"\"\"\n1 NULL \xce\xb1\n2 1e1 NONE\n",
        "\n  node_type_id   delay note  \n\n2     10.0  NULL\n0 2.5   \"a, \"\"b\"\"\" \n1 NONE "
        "\xce\xb1",
        "node_type_id delay note\n0.0 2.5 \"a, \"\"b\"\"\"\n1.0  \xce\xb1\n2.0 10 \n",
        "\xEF\xBB\xBFnode_type_id,delay,note\r\n0,2.5,\"a, "
        "\"\"b\"\"\"\r\n,,\r\n1,,\xce\xb1\r\n2,10,\r\n",
        "node_type_id, delay, note,\r0, 2.5, \"a, \"\"b\"\"\",\r1, NULL, \xce\xb1,\r2, +10, NONE\r",
        ",note,delay,node_type_id\n0,\"a, \"\"b\"\"\",2.5,0\n1,\xce\xb1,,1\n2,,10,2\n",
        "\"node_type_id\";\"delay\";\"note\"\n\"0\";\"2.5\";\"a, "
        "\"\"b\"\"\"\n1;\"\";\xce\xb1\n2;10;\n",
        "node_type_id\tdelay\tnote\n0\t\t2.5\t\"a, \"\"b\"\"\"\n1\t\t\xce\xb1\n2\t10\tNONE\n",
        "node_type_id population delay note\n0 m 9 no\n0 n 2.5 \"a, \"\"b\"\"\"\n1 NULL NULL "
        "\xce\xb1\n"
        "2 n 10 NONE\n2 m text no\n",
        "node_type_id delay note\n0 2.5 \"a, \"\"b\"\"\"\n1 NA \xce\xb1\n2 10 None\n",
        "node_type_id delay note\n0 2.5 \"a, \"\"b\"\"\"\n1 None \xce\xb1\n2 10 nan\n",
        "node_type_id,delay,note\n0,2.5,\"a, \"\"b\"\"\"\n1,#N/A,\xce\xb1\n2,10,<NA>\n",
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        h5reader_population *nodes = open_typed(tables[i]);
        double delays[3];
        assert_ok(read_three(nodes, "delay", H5READER_FLOAT64, 1, delays, &(double){-1}));
        assert_true(delays[0] == 10 && delays[1] == 2.5 && delays[2] == -1);
        assert_int_equal(h5reader_find_column(nodes, "delay")->type, H5READER_FLOAT64);
        check_texts(nodes, "note", "-|a, \"b\"|\xce\xb1");
        h5reader_close_population(nodes);
    }
}

static void the_file_s_value_wins(void **state) {
    (void)state;
    h5reader_population *nodes =
        open_typed("node_type_id layer mtype x\n0 70 no 0\n1 71.5 no 0\n2 NULL no 0\n");
    const h5reader_column_info *layer = h5reader_find_column(nodes, "layer");
    assert_true(layer->in_type_table && !layer->in_every_group && layer->type == H5READER_FLOAT64);
    double values[3];
    assert_ok(read_three(nodes, "layer", H5READER_FLOAT64, 1, values, &(double){-1}));
    assert_true(values[0] == -1 && values[1] == 1 && values[2] == 71.5);
    assert_ok(read_three(nodes, "x", H5READER_FLOAT64, 1, values, NULL));
    assert_true(values[0] == 3.25 && values[1] == 1.25 && values[2] == 2.25);
    check_texts(nodes, "mtype", "L3|L2|L5");
    assert_fails(read_three(nodes, "layer", H5READER_FLOAT64, 1, values, NULL),
                 H5READER_ERROR_NOT_FOUND, "gives type 2 no 'layer'");
    h5reader_close_population(nodes);
}

static void cells_keep_their_exact_values(void **state) {
    (void)state;
    h5reader_population *nodes = open_typed("node_type_id big code axis unit\n"
                                            "0 9007199254740993 007 \"1 2\" 5ms\n"
                                            "1 -3 1e3 \"3  4.5\" 6\n"
                                            "2 300 0x10 \"5 6\" 7\n");
    int64_t big[3];
    float axes[3][2];
    assert_int_equal(h5reader_find_column(nodes, "big")->type, H5READER_INT64);
    assert_ok(read_three(nodes, "big", H5READER_INT64, 1, big, NULL));
    assert_true(big[0] == 300 && big[1] == 9007199254740993 && big[2] == -3);
    assert_int_equal(h5reader_find_column(nodes, "code")->type, H5READER_STRING);
    check_texts(nodes, "code", "0x10|007|1e3");
    assert_int_equal(h5reader_find_column(nodes, "axis")->width, 2);
    assert_ok(read_three(nodes, "axis", H5READER_FLOAT32, 2, axes, NULL));
    assert_true(axes[0][0] == 5 && axes[1][1] == 2 && axes[2][1] == 4.5);
    assert_fails(read_three(nodes, "axis", H5READER_FLOAT32, 1, axes, NULL), H5READER_ERROR_TYPE,
                 "width of 2");
    assert_fails(read_three(nodes, "big", H5READER_INT8, 1, big, NULL), H5READER_ERROR_CONVERSION,
                 "line 4, column 'big'");
    assert_fails(read_three(nodes, "unit", H5READER_INT64, 1, big, &(int64_t){0}),
                 H5READER_ERROR_TYPE, "line 2, column 'unit': '5ms' is not");
    h5reader_close_population(nodes);
}

static void truth_values_are_numbers_and_lists_are_text(void **state) {
    (void)state;
    h5reader_population *nodes = open_typed("node_type_id flag list\n"
                                            "0 True 1,2,3\n"
                                            "1 FALSE \"1, 2\"\n"
                                            "2 None [0.0,1.5]\n");
    int64_t flags[3];
    assert_int_equal(h5reader_find_column(nodes, "flag")->type, H5READER_INT64);
    assert_ok(read_three(nodes, "flag", H5READER_INT64, 1, flags, &(int64_t){-1}));
    assert_true(flags[0] == -1 && flags[1] == 1 && flags[2] == 0);
    check_texts(nodes, "flag", "-|True|FALSE");
    check_texts(nodes, "list", "[0.0,1.5]|1,2,3|1, 2");
    h5reader_close_population(nodes);
}

static void bad_tables_are_refused_with_the_line_and_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\n\n", "is empty"},
        {"edge_type_id a\n1 2\n", "line 1: the header, which must come first, has no column"},
        {"My types\nnode_type_id a b\n", "line 2: it has 3 fields, but the header on line 1 has 2"},
        {"node_type_id a b\r\n\r\n1 2\r\n", "line 3: it has 2 fields"},
        {"node_type_id,a\n1,\"x\ny\"\n2,3,4\n", "line 4: it has 3 fields"},
        {"node_type_id a a\n", "two columns are named 'a'"},
        {"node_type_id a\n1 x\n2 y\n1 z\n", "line 4: type 1 is already on line 2"},
        {"node_type_id a\nTotal 3\n", "line 2: the type id 'Total'"},
        {"node_type_id a\n1.5 3\n", "line 2: the type id '1.5'"},
        {"node_type_id;a\n1;2,5\n", "line 2: '2,5' has a comma"},
        {"node_type_id\ta\n1\t1,5\n", "line 2: '1,5' has a comma"},
        {"node_type_id a\n1 2\n2 -1,5e3\n", "line 3: '-1,5e3' has a comma"},
        {"node_type_id,a\n1,\"1,234.5\"\n", "line 2: '1,234.5' has a comma"},
        {"node_type_id a\n1 1,234,567\n", "line 2: '1,234,567' has a comma"},
        {"node_type_id a\n1 \"0 1,5\"\n", "line 2: '0 1,5' has a comma"},
        {"node_type_id a\n1 #DIV/0!\n", "line 2: '#DIV/0!' is a spreadsheet's error"},
        {"node_type_id a\n1 \u22121.5\n", "typographic minus"},
        {"node_type_id a\n1 \"x\n2 y\n", "line 2: a quote is never closed"},
        {"node_type_id a\n1 x\"y\n", "line 2: a quote is inside a field"},
        {"node_type_id a\n1 caf\xe9\n", "line 2: it is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(open_typed(cases[i][0]), H5READER_ERROR_FORMAT, cases[i][1]);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_read_alike_however_they_were_saved),
        cmocka_unit_test(the_file_s_value_wins),
        cmocka_unit_test(cells_keep_their_exact_values),
        cmocka_unit_test(truth_values_are_numbers_and_lists_are_text),
        cmocka_unit_test(bad_tables_are_refused_with_the_line_and_the_cause),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
