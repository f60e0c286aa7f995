/* The map, the graph and the Cartesian communicator under MPI, on real and faked nodes. */
#include "support.h"

#include <h5reader/grid.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 16, MOST_NEIGHBOURS = 6 };

static int faked(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* The launcher fills one node, and one socket, after another. */
static h5reader_distance true_distance(int rank, int other) {
    int nodes = faked("FAKED_NODES", 1);
    int sockets = faked("FAKED_SOCKETS", 0);
    int node_size = (test_rank_count() + nodes - 1) / nodes;
    if (rank == other || rank / node_size != other / node_size) {
        return rank == other ? H5READER_DISTANCE_SAME_RANK : H5READER_DISTANCE_OTHER_NODE;
    }
    bool same_socket = sockets && rank * sockets / node_size == other * sockets / node_size;
    return same_socket ? H5READER_DISTANCE_SAME_DOMAIN : H5READER_DISTANCE_SAME_NODE;
}

/* Gives the size of `comm`, and the rank in the world of each of its ranks. */
static int world_ranks(MPI_Comm comm, int *ranks) {
    int size = 0;
    int rank = test_rank();
    MPI_Comm_size(comm, &size);
    assert_that(size <= MOST_RANKS, "too many ranks");
    MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, comm);
    return size;
}

static void check_map(MPI_Comm comm) {
    int ranks[MOST_RANKS];
    int size = world_ranks(comm, ranks);
    h5reader_machine *machine = h5reader_map_machine(comm);
    assert_made(machine);
    const h5reader_machine_info *info = h5reader_describe_machine(machine);
    assert_int_equal(info->rank_count, size);
    assert_int_equal(ranks[info->rank], test_rank());
    int nodes = 0;
    for (int rank = 0; rank < size; rank++) {
        int on_node = 0;
        int earlier_on_node = 0;
        for (int other = 0; other < size; other++) {
            h5reader_distance distance = H5READER_DISTANCE_SAME_RANK;
            assert_ok(h5reader_machine_distance(machine, rank, other, &distance));
            assert_int_equal(distance, true_distance(ranks[rank], ranks[other]));
            on_node += distance != H5READER_DISTANCE_OTHER_NODE;
            earlier_on_node += distance != H5READER_DISTANCE_OTHER_NODE && other < rank;
        }
        const h5reader_place *place = h5reader_machine_place(machine, rank);
        assert_int_equal(place->ranks_in_node, on_node);
        assert_int_equal(place->rank_in_node, earlier_on_node);
        if (earlier_on_node == 0) {
            assert_int_equal(place->node, nodes++);
        }
    }
    assert_int_equal(info->node_count, nodes);
    h5reader_machine_free(machine);
}

/* The world backwards; ranks dealt round-robin over two nodes; and two uneven parts. */
static void on_each_communicator(void (*check)(MPI_Comm comm)) {
    int rank = test_rank();
    const int colours[] = {0, 0, rank % 3 == 0};
    const int keys[] = {-rank, rank % ((test_rank_count() + 1) / 2), rank};
    check(MPI_COMM_WORLD);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        test_context("split %zu", i);
        MPI_Comm part = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, colours[i], keys[i], &part);
        check(part);
        MPI_Comm_free(&part);
    }
}

static void maps_any_communicator(void **state) {
    (void)state;
    on_each_communicator(check_map);
}

static void names_its_levels_or_says_why_not(void **state) {
    (void)state;
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_WORLD);
    assert_made(machine);
    const h5reader_machine_info *info = h5reader_describe_machine(machine);
    assert_string_equal(info->level_names[0], "node");
    if (faked("FAKED_SOCKETS", 0)) {
        assert_int_equal(info->level_count, 2);
        assert_string_equal(info->level_names[1], "socket");
        assert_null(info->unknown_reason);
        assert_int_equal(h5reader_machine_place(machine, 0)->domains_in_node, 2);
    } else {
        assert_int_equal(info->level_count, 1);
        assert_contains(info->unknown_reason, "not bound");
    }
    h5reader_machine_free(machine);
}

static void check_graph(MPI_Comm comm) {
    static const int weights_by_distance[] = {0, 100, 10, 1};
    MPI_Comm graph = MPI_COMM_NULL;
    assert_ok(h5reader_graph_create_machine(comm, &graph));
    int ranks[MOST_RANKS];
    int size = world_ranks(graph, ranks);
    int in = 0;
    int out = 0;
    int weighted = 0;
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
    assert_that(in == out && in <= MOST_NEIGHBOURS && (weighted || in == 0), "degree %d", in);
    int sources[MOST_NEIGHBOURS];
    int targets[MOST_NEIGHBOURS];
    int weights[MOST_NEIGHBOURS];
    int target_weights[MOST_NEIGHBOURS];
    MPI_Dist_graph_neighbors(graph, in, sources, weights, out, targets, target_weights);
    for (int i = 0; i < in; i++) {
        assert_true(sources[i] == targets[i] && weights[i] == target_weights[i]);
        assert_int_equal(weights[i],
                         weights_by_distance[true_distance(test_rank(), ranks[sources[i]])]);
    }

    /* Gossip among neighbours reaches everyone. */
    unsigned heard = 1U << test_rank();
    for (int round = 0; round < size; round++) {
        unsigned news[MOST_NEIGHBOURS] = {0};
        MPI_Neighbor_allgather(&heard, 1, MPI_UNSIGNED, news, 1, MPI_UNSIGNED, graph);
        for (int i = 0; i < in; i++) {
            heard |= news[i];
        }
    }
    assert_int_equal(__builtin_popcount(heard), size);
    MPI_Comm_free(&graph);
}

static void the_graph_serves_neighbourhood_collectives(void **state) {
    (void)state;
    on_each_communicator(check_graph);
}

static void check_cart(MPI_Comm comm) {
    int dims[3] = {0, 1, 0};
    int coords[3];
    MPI_Comm cart = MPI_COMM_NULL;
    assert_ok(h5reader_cart_create_weighted(comm, 3, (double[]){0.5, 1, 0.25}, (int[]){0, 0, 7},
                                            dims, coords, &cart));
    int size = 0;
    MPI_Comm_size(comm, &size);
    assert_true(dims[0] * dims[2] == size && dims[1] == 1 && dims[2] >= dims[0]);
    int seen[3][3];
    MPI_Cart_get(cart, 3, seen[0], seen[1], seen[2]);
    assert_memory_equal(seen[0], dims, sizeof dims);
    assert_true(!seen[1][0] && !seen[1][1] && seen[1][2]);
    assert_memory_equal(seen[2], coords, sizeof coords);

    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(cart, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&cart);
}

static void the_grid_is_an_ordinary_cartesian_communicator(void **state) {
    (void)state;
    on_each_communicator(check_cart);
}

static void assert_cart_fails(int ndims, double weight, int preset, h5reader_status expected,
                              const char *text) {
    int dims[H5READER_MAX_AXES + 1] = {preset};
    double weights[H5READER_MAX_AXES + 1] = {weight, 1};
    MPI_Comm cart = MPI_COMM_WORLD;
    assert_fails(
        h5reader_cart_create_weighted(MPI_COMM_WORLD, ndims, weights, NULL, dims, NULL, &cart),
        expected, text);
    assert_true(cart == MPI_COMM_NULL && dims[0] == preset && dims[1] == 0);
}

static void one_ranks_bad_input_fails_on_all(void **state) {
    (void)state;
    bool last = is_last_rank();
    assert_cart_fails(2, last ? NAN : 1, 0, H5READER_ERROR_ARGUMENT, "weights[0]");
    assert_cart_fails(2, 1, last ? 17 : 0, H5READER_ERROR_ARGUMENT, "do not divide");
    assert_cart_fails(last ? 0 : 2, 1, 0, H5READER_ERROR_ARGUMENT, "1 axis");
    assert_cart_fails(last ? H5READER_MAX_AXES + 1 : 2, 1, 0, H5READER_ERROR_LIMIT, "at most 32");
    if (test_rank_count() > 1) {
        assert_cart_fails(2, last ? 1e6 : 1e-6, 0, H5READER_ERROR_MISMATCH, "different");
    }
    MPI_Comm graph = MPI_COMM_WORLD;
    assert_fails(h5reader_graph_create_machine(MPI_COMM_WORLD, last ? NULL : &graph),
                 H5READER_ERROR_ARGUMENT, "NULL");
}

static void no_communicator_is_one_rank(void **state) {
    (void)state;
    int dims[1] = {0};
    MPI_Comm made = MPI_COMM_WORLD;
    assert_ok(h5reader_cart_create_weighted(MPI_COMM_NULL, 1, NULL, NULL, dims, NULL, &made));
    assert_true(dims[0] == 1 && made == MPI_COMM_NULL);
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_NULL);
    assert_made(machine);
    assert_contains(h5reader_describe_machine(machine)->unknown_reason, "MPI_COMM_NULL");
    h5reader_machine_free(machine);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_any_communicator),
        cmocka_unit_test(names_its_levels_or_says_why_not),
        cmocka_unit_test(the_graph_serves_neighbourhood_collectives),
        cmocka_unit_test(the_grid_is_an_ordinary_cartesian_communicator),
        cmocka_unit_test(one_ranks_bad_input_fails_on_all),
        cmocka_unit_test(no_communicator_is_one_rank)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
