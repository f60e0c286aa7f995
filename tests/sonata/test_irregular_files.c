/* Populations with links, broken parts, and datasets that are not columns. */
#include "fixtures.h"

#include <h5reader/layer.h>

typedef enum { SOFT, EXTERNAL, SHARED, BROKEN, BROKEN_EXTERNAL } link_kind;

/* Moves an object away, and leaves a link in its place. */
static void replace_by_link(const char *path, const char *name, link_kind kind) {
    const char *other = scratch_path("other.h5");
    write_node_file(other, NO_GROUP_COLUMNS);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    /* A walk by name meets this group first. */
    const char *moved = kind == SHARED ? "/nodes/n/-moved" : "/moved";
    assert_hdf5(H5Lmove(file, name, file, moved, H5P_DEFAULT, H5P_DEFAULT));
    if (kind == SOFT || kind == BROKEN) {
        assert_hdf5(
            H5Lcreate_soft(kind == SOFT ? moved : "/gone", file, name, H5P_DEFAULT, H5P_DEFAULT));
    } else if (kind == SHARED) {
        assert_hdf5(H5Lcreate_hard(file, moved, file, name, H5P_DEFAULT, H5P_DEFAULT));
    } else {
        assert_hdf5(H5Lcreate_external(kind == EXTERNAL ? other : "gone.h5", name, file, name,
                                       H5P_DEFAULT, H5P_DEFAULT));
    }
    close_file(file);
}

/* Also checks that opening leaves the thread's last failure as it was. */
static h5reader_population *open_population(const char *path, uint64_t reader, bool edges) {
    h5reader_file *file = open_with_reader(path, reader);
    h5reader_fail(H5READER_ERROR_OPTION, "earlier");
    h5reader_population *population =
        edges ? h5reader_open_edges(file, NULL) : h5reader_open_nodes(file, NULL);
    assert_made(population);
    assert_string_equal(h5reader_error_message(), "earlier");
    h5reader_close_file(file);
    return population;
}

/* Row 7, with a default that must not hide anything. */
static h5reader_status read_row(h5reader_population *population, const char *name, double *value) {
    h5reader_selection *row = SELECT(7);
    const h5reader_column column = {
        sizeof column, name, H5READER_FLOAT64, value, sizeof *value, 0, 0, &(double){-99}};
    const h5reader_status status = h5reader_read_columns(population, row, &column, 1);
    h5reader_selection_free(row);
    return status;
}

static void check_value(h5reader_population *population, const char *name, double expected) {
    double value = 0;
    assert_ok(read_row(population, name, &value));
    assert_that(value == expected, "%s is %g, not %g", name, value, expected);
}

static h5reader_population *open_linked(const char *name, link_kind kind, uint64_t reader) {
    const char *path = scratch_path("linked.h5");
    test_context("%s, link %d, reader %d", name, kind, (int)(reader % READER_COUNT));
    ON_RANK_0(write_node_file(path, NO_GROUP_COLUMNS); replace_by_link(path, name, kind));
    return open_population(path, reader, false);
}

static void linked_groups_give_their_stored_values(void **state) {
    (void)state;
    static const char *const names[] = {"/nodes/n", "/nodes/n/0", "/nodes/n/0/dynamics_params",
                                        "/nodes/n/0/@library", "/nodes/n/0/x"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (link_kind kind = SOFT; kind <= (i > 0 ? SHARED : EXTERNAL); kind++) {
            h5reader_population *nodes = open_linked(names[i], kind, 3 * i + kind);
            check_value(nodes, "x", 7.25);
            check_value(nodes, "dynamics_params/current", -7);
            assert_true(h5reader_find_column(nodes, "mtype")->has_library);
            h5reader_close_population(nodes);
        }
    }
}

static void a_broken_link_fails_only_the_columns_behind_it(void **state) {
    (void)state;
    static const struct {
        const char *link, *lost, *kept;
        double value;
    } cases[] = {
        {"/nodes/n/0", "x", "node_type_id", 6},
        {"/nodes/n/0/x", "x", "layer", 1},
        {"/nodes/n/0/dynamics_params", "dynamics_params/current", "x", 7.25},
        {"/nodes/n/0/@library", "mtype", "x", 7.25},
        {"/nodes/n/0/@library/mtype", "mtype", "layer", 1},
        {"/nodes/n/node_type_id", "node_type_id", "x", 7.25},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        h5reader_population *nodes =
            open_linked(cases[i / 2].link, i % 2 == 0 ? BROKEN : BROKEN_EXTERNAL, i);
        double value = 0;
        assert_fails(read_row(nodes, cases[i / 2].lost, &value), H5READER_ERROR_NOT_FOUND,
                     cases[i / 2].link);
        check_value(nodes, cases[i / 2].kept, cases[i / 2].value);
        h5reader_close_population(nodes);
    }
}

static void write_circular_links(const char *path) {
    write_node_file(path, NO_GROUP_COLUMNS);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    assert_hdf5(H5Lcreate_soft("/nodes/n/0", file, "/nodes/n/0/self", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_hard(file, "/nodes/n", file, "/nodes/n/0/dynamics_params/up", H5P_DEFAULT,
                               H5P_DEFAULT));
    close_file(file);
}

static void circular_links_add_no_columns(void **state) {
    (void)state;
    h5reader_population *nodes =
        open_population(scratch_file("circular.h5", write_circular_links), 2, false);
    assert_int_equal(h5reader_describe_population(nodes)->column_count, 7);
    h5reader_close_population(nodes);
}

static void write_null_dataset(hid_t file, const char *name) {
    const hid_t space = H5Screate(H5S_NULL);
    H5Ldelete(file, name, H5P_DEFAULT);
    H5Dclose(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Sclose(space);
}

static void write_odd_edges(const char *path) {
    const hsize_t marked_rows = 0x1234ABCD;
    write_plain_edges(path);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    write_vector(file, "/edges/e/index_pointer", H5T_NATIVE_INT, 300, NULL);
    write_vector(file, "/edges/e/notes", H5T_NATIVE_INT, 8, NULL);
    write_vector(file, "/edges/e/0/empty", H5T_NATIVE_INT, 1, NULL);
    write_null_dataset(file, "/edges/e/0/empty");
    write_null_dataset(file, "/edges/e/indices/target_to_source/range_to_edge_id");
    write_vector(file, "/edges/e/0/damaged", H5T_NATIVE_INT, marked_rows, NULL);
    close_file(file);

    /* The version of the dataspace message is eight bytes before its extent. */
    static char bytes[1 << 17];
    FILE *stream = fopen(path, "rb");
    assert_that(stream != NULL, "cannot open %s", path);
    const char *extent = memmem(bytes, fread(bytes, 1, sizeof bytes, stream), &marked_rows, 8);
    fclose(stream);
    assert_that(extent != NULL, "no dataspace found");
    write_bytes(path, (uint64_t)(extent - bytes) - 8, "\x7f", 1);
}

static void only_real_columns_are_listed_and_the_rest_reads(void **state) {
    (void)state;
    const char *path = scratch_file("odd.h5", write_odd_edges);
    for (uint64_t reader = 0; reader < READER_COUNT; reader++) {
        h5reader_population *edges = open_population(path, reader, true);
        double value = 0;
        assert_null(h5reader_find_column(edges, "index_pointer"));
        assert_null(h5reader_find_column(edges, "notes"));
        assert_null(h5reader_find_column(edges, "empty"));
        assert_null(h5reader_find_column(edges, "damaged"));
        assert_false(h5reader_describe_population(edges)->has_afferent_index);
        check_value(edges, "weight", 3.5);
        check_value(edges, "empty", -99);
        assert_fails(read_row(edges, "damaged", &value), H5READER_ERROR_FORMAT, "0/damaged");
        assert_fails(read_row(edges, "notes", &value), H5READER_ERROR_FORMAT, "8 rows, not 300");
        h5reader_close_population(edges);
    }
}

static void ranks_may_spell_the_path_differently(void **state) {
    (void)state;
    const char *path = scratch_file("spelt.h5", write_plain_edges);
    for (uint64_t reader = 0; reader < READER_COUNT; reader++) {
        h5reader_population *edges =
            open_population(is_last_rank() ? scratch_path("./spelt.h5") : path, reader, true);
        check_value(edges, "weight", 3.5);
        assert_ok(h5reader_check_indices(edges));
        h5reader_close_population(edges);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linked_groups_give_their_stored_values),
        cmocka_unit_test(a_broken_link_fails_only_the_columns_behind_it),
        cmocka_unit_test(circular_links_add_no_columns),
        cmocka_unit_test(only_real_columns_are_listed_and_the_rest_reads),
        cmocka_unit_test(ranks_may_spell_the_path_differently),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
