/* An application without <mpi.h> compiles the same lines, and is one rank. */
#define H5READER_USE_MPI 0

#include <h5reader/grid.h>

#include "checks.h"

static void the_map_says_that_nothing_is_known(void **state) {
    (void)state;
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_WORLD);
    assert_made(machine);
    const h5reader_machine_info *info = h5reader_describe_machine(machine);
    assert_true(info->rank == 0 && info->rank_count == 1 && info->node_count == 1);
    assert_int_equal(info->level_count, 0);
    assert_contains(info->unknown_reason, "MPI");
    assert_int_equal(h5reader_machine_place(machine, 0)->ranks_in_node, 1);

    h5reader_distance distance = H5READER_DISTANCE_OTHER_NODE;
    assert_ok(h5reader_machine_distance(machine, 0, 0, &distance));
    assert_int_equal(distance, H5READER_DISTANCE_SAME_RANK);
    assert_fails(h5reader_machine_distance(machine, 0, 1, &distance), H5READER_ERROR_BOUNDS,
                 "no rank 1");
    assert_refused(h5reader_machine_place(machine, -1), H5READER_ERROR_BOUNDS, "no rank -1");
    assert_refused(h5reader_machine_place(NULL, 0), H5READER_ERROR_BOUNDS, "no rank -1");
    h5reader_machine_free(machine);
    assert_ok(h5reader_graph_create_machine(MPI_COMM_WORLD, &graph));
}

static void the_grid_has_one_block(void **state) {
    (void)state;
    int dims[2] = {0, 1};
    int coords[2] = {-1, -1};
    assert_ok(h5reader_cart_create_weighted(MPI_COMM_WORLD, 2, NULL, NULL, dims, coords, &cart));
    assert_true(dims[0] == 1 && dims[1] == 1 && coords[0] == 0 && coords[1] == 0);
    dims[0] = 2;
    assert_fails(h5reader_cart_create_weighted(MPI_COMM_WORLD, 2, NULL, NULL, dims, coords, &cart),
                 H5READER_ERROR_ARGUMENT, "do not divide 1");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_map_says_that_nothing_is_known),
                                       cmocka_unit_test(the_grid_has_one_block)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
