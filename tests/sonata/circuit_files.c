#include "fixtures.h"

const char *write_text(const char *name, const char *text) {
    const char *path = scratch_path("%s", name);
    ON_RANK_0(remove(path); write_bytes(path, 0, text, strlen(text)));
    return path;
}

const char *write_typed_circuit(const char *type_table, const char *node_sets) {
    static bool has_nodes;
    if (!has_nodes) {
        scratch_file("typed_nodes.h5", write_grouped_nodes);
        has_nodes = true;
    }
    write_text("types.csv", type_table);
    write_text("sets.json", node_sets);
    return write_text("circuit.json",
                      "{\"node_sets_file\": \"sets.json\", \"networks\": {\"nodes\": [{"
                      "\"nodes_file\": \"typed_nodes.h5\", \"node_types_file\": \"types.csv\"}]}}");
}

h5reader_circuit *open_test_circuit(const char *config, const char *options) {
    h5reader *reader = test_reader("%s", options);
    h5reader_circuit *circuit = h5reader_open_circuit(reader, config);
    h5reader_destroy(reader);
    return circuit;
}
