/* Counts the halo cells that cross nodes, beside MPI_Dims_create with MPI_Cart_create. It expects
 * 16 ranks on 4 nodes, and prints the table of docs/grids.md. */
#include "support.h"

#include <h5reader/grid.h>
#include <stdio.h>

enum { AXES = 3, RANKS = 16, NODES = 4 };

/* For a halo one cell wide, without wrapping or corners. Frees the communicator. */
static uint64_t cells_across_nodes(MPI_Comm cart, const uint64_t *shape) {
    int dims[AXES];
    int periods[AXES];
    int coords[AXES];
    MPI_Cart_get(cart, AXES, dims, periods, coords);
    h5reader_block block = {sizeof block, AXES, shape, dims, coords, NULL, NULL, NULL};
    h5reader_block_axis axes[AXES];
    h5reader_selection *selection = h5reader_select_block(&block, axes);
    assert_made(selection);
    int node = test_rank() / (RANKS / NODES);
    int neighbour_nodes[2 * AXES] = {node, node, node, node, node, node};
    MPI_Neighbor_allgather(&node, 1, MPI_INT, neighbour_nodes, 1, MPI_INT, cart);
    uint64_t cells = 0;
    for (int side = 0; side < 2 * AXES; side++) {
        if (neighbour_nodes[side] != node) {
            cells += h5reader_selection_size(selection) / axes[side / 2].size;
        }
    }
    h5reader_selection_free(selection);
    MPI_Comm_free(&cart);
    return test_sum(cells);
}

static void compare(const uint64_t *shape, bool round_robin, uint64_t least_possible) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, round_robin ? test_rank() % (RANKS / NODES) : 0, &comm);
    MPI_Comm cart = MPI_COMM_NULL;
    int dims[AXES] = {0};
    MPI_Dims_create(RANKS, AXES, dims);
    MPI_Cart_create(comm, AXES, dims, (int[AXES]){0}, 1, &cart);
    uint64_t plain = cells_across_nodes(cart, shape);

    double weights[AXES] = {1 / (double)shape[0], 1 / (double)shape[1], 1 / (double)shape[2]};
    assert_ok(
        h5reader_cart_create_weighted(comm, AXES, weights, NULL, (int[AXES]){0}, NULL, &cart));
    uint64_t weighted = cells_across_nodes(cart, shape);
    printf("| %d x %d x %d | %s | %d | %d |\n", (int)shape[0], (int)shape[1], (int)shape[2],
           round_robin ? "round-robin" : "by node", (int)plain, (int)weighted);
    assert_int_equal(weighted, least_possible);
    assert_true(weighted < plain);
    MPI_Comm_free(&comm);
}

/* Two planes cut a cube in four, and three cut a rod; each has a halo on both sides. */
static void fewer_halo_cells_cross_nodes(void **state) {
    (void)state;
    for (int round_robin = 0; round_robin < 2; round_robin++) {
        compare((uint64_t[]){128, 96, 96}, round_robin, 2 * (96 * 96 + 128 * 96));
        compare((uint64_t[]){40, 240, 30}, round_robin, 2 * 3 * 40 * 30);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fewer_halo_cells_cross_nodes)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
