/* A build without Jansson or libcsv says so, and never reads a circuit without its type tables. */
#include "fixtures.h"

static void the_missing_library_is_named(void **state) {
    (void)state;
    h5reader_circuit *circuit =
        open_test_circuit(write_typed_circuit("node_type_id x\n1 2\n", "{}"), "");
    assert_refused(h5reader_circuit_nodes(circuit, "n"), H5READER_ERROR_UNSUPPORTED,
                   H5READER_HAVE_JANSSON ? "libcsv" : "Jansson");
    h5reader_close_circuit(circuit);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_missing_library_is_named)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
