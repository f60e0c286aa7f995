/* Graphs and grids on made-up machines, larger and stranger than the launcher can fake. */
#include "grid/arrange.h"
#include "support.h"

#include <stdlib.h>

enum { MOST_NODES = 24, MOST_DOMAINS = 4 };

typedef struct {
    int node_count;
    int domain_counts[MOST_NODES];
    int rank_counts[MOST_NODES][MOST_DOMAINS];
} machine_shape;

static machine_shape even_shape(int nodes, int domains, int ranks) {
    machine_shape shape = {.node_count = nodes};
    for (int node = 0; node < nodes; node++) {
        shape.domain_counts[node] = domains;
        for (int domain = 0; domain < domains; domain++) {
            shape.rank_counts[node][domain] = ranks;
        }
    }
    return shape;
}

static int ranks_of_node(const machine_shape *shape, int node) {
    int count = 0;
    for (int domain = 0; domain < shape->domain_counts[node]; domain++) {
        count += shape->rank_counts[node][domain];
    }
    return count;
}

/* Deals the ranks round-robin over nodes and domains, the worst order for a plain grid. */
static h5reader_machine *make_machine(const machine_shape *shape) {
    int total = 0;
    for (int node = 0; node < shape->node_count; node++) {
        total += ranks_of_node(shape, node);
    }
    h5reader_machine *machine =
        test_allocate(1, sizeof *machine + (size_t)total * sizeof(h5reader_place));
    machine->info = (h5reader_machine_info){
        .rank_count = total, .node_count = shape->node_count, .level_count = 2};
    int seated[MOST_NODES] = {0};
    for (int turn = 0, rank = 0; rank < total; turn++) {
        int node = turn % shape->node_count;
        int domain = turn / shape->node_count % MOST_DOMAINS;
        int seat = turn / shape->node_count / MOST_DOMAINS;
        if (domain < shape->domain_counts[node] && seat < shape->rank_counts[node][domain]) {
            machine->places[rank++] = (h5reader_place){node,
                                                       seated[node]++,
                                                       ranks_of_node(shape, node),
                                                       domain,
                                                       shape->domain_counts[node],
                                                       seat,
                                                       shape->rank_counts[node][domain]};
        }
    }
    return machine;
}

static h5reader_machine *random_machine(test_random *random) {
    machine_shape shape =
        even_shape((int)random_between(random, 1, 6), (int)random_between(random, 1, MOST_DOMAINS),
                   (int)random_between(random, 1, 4));
    for (int node = 0; node < shape.node_count; node++) {
        if (random_one_in(random, 10)) {
            shape.rank_counts[node][0]++;
        }
    }
    return make_machine(&shape);
}

static void factors_level_by_level(void **state) {
    (void)state;
    machine_shape shape = even_shape(24, 2, 12);
    h5reader_machine *machine = make_machine(&shape);
    grid_position position;
    assert_ok(arrange_grid(machine, 575, 3, NULL, (int[]){0, 0, 0}, &position));
    assert_memory_equal(position.factors.by_level[0], ((int[]){4, 3, 2}), 3 * sizeof(int));
    assert_memory_equal(position.factors.by_level[1], ((int[]){1, 1, 2}), 3 * sizeof(int));
    assert_memory_equal(position.factors.by_level[2], ((int[]){2, 3, 2}), 3 * sizeof(int));
    assert_memory_equal(position.dims, ((int[]){8, 9, 8}), 3 * sizeof(int));
    assert_memory_equal(position.coords, ((int[]){7, 8, 7}), 3 * sizeof(int));

    /* The nodes are still split over all three axes. */
    assert_ok(arrange_grid(machine, 0, 3, NULL, (int[]){0, 0, 6}, &position));
    assert_memory_equal(position.factors.by_level[0], ((int[]){4, 3, 2}), 3 * sizeof(int));
    assert_int_equal(position.dims[2], 6);
    free(machine);
}

static void merges_uneven_levels(void **state) {
    (void)state;
    machine_shape shape = even_shape(4, 2, 3);
    shape.rank_counts[1][0]++;
    shape.rank_counts[1][1]--;
    h5reader_machine *machine = make_machine(&shape);
    grid_position position;
    assert_ok(arrange_grid(machine, 0, 2, NULL, (int[]){0, 0}, &position));
    assert_memory_equal(position.factors.by_level[0], ((int[]){2, 2}), 2 * sizeof(int));
    assert_memory_equal(position.factors.by_level[1], ((int[]){3, 2}), 2 * sizeof(int));
    free(machine);

    shape.rank_counts[3][1]++;
    machine = make_machine(&shape);
    for (int rank = 0; rank < 4; rank++) {
        assert_ok(arrange_grid(machine, rank, 2, NULL, (int[]){0, 0}, &position));
        assert_memory_equal(position.factors.by_level[0], ((int[]){5, 5}), 2 * sizeof(int));
        assert_int_equal(position.rank, 6 * rank); /* a node's ranks are consecutive */
    }
    free(machine);
}

static void check_grid(const h5reader_machine *machine, const double *weights, const int *presets) {
    int count = machine->info.rank_count;
    bool *taken = test_allocate((size_t)count, sizeof *taken);
    int node_boxes[MOST_NODES] = {0};
    for (int rank = 0; rank < count; rank++) {
        grid_position at;
        assert_ok(arrange_grid(machine, rank, 3, weights, presets, &at));
        assert_int_equal(at.dims[0] * at.dims[1] * at.dims[2], count);
        assert_that(at.rank >= 0 && at.rank < count && !taken[at.rank], "rank %d", at.rank);
        taken[at.rank] = true;
        int box = 0;
        for (int axis = 0; axis < 3; axis++) {
            assert_true(presets[axis] == 0 || at.dims[axis] == presets[axis]);
            int boxes = at.factors.by_level[0][axis];
            box = box * boxes + at.coords[axis] / (at.dims[axis] / boxes);
        }
        int *node_box = &node_boxes[machine->places[rank].node];
        bool nodes_are_a_level = at.factors.by_level[1][0] != 0;
        assert_true(!nodes_are_a_level || *node_box == 0 || *node_box == box + 1);
        *node_box = box + 1;
    }
    free(taken);
}

static void every_rank_has_its_own_cell_and_every_node_a_box(void **state) {
    (void)state;
    for (uint64_t i = 0; i < test_seed_count(60); i++) {
        test_random random = {test_first_seed() + i};
        test_context("seed %llu", (unsigned long long)random.state);
        h5reader_machine *machine = random_machine(&random);
        double weights[3];
        int presets[3] = {0};
        int left = machine->info.rank_count;
        for (int axis = 0; axis < 3; axis++) {
            weights[axis] = 1 / (double)random_between(&random, 1, 50);
            int preset = (int)random_between(&random, 1, 6);
            if (left % preset == 0 && (axis < 2 || !presets[0] || preset == left)) {
                presets[axis] = preset;
                left /= preset;
            }
        }
        check_grid(machine, weights, presets);
        free(machine);
    }
}

static int weight_of_edge(const rank_neighbours *edges, int rank) {
    for (int i = 0; i < edges->count; i++) {
        if (edges->ranks[i] == rank) {
            return edges->weights[i];
        }
    }
    return 0;
}

/* Checks the edges of each rank that can be reached from this one, and counts those ranks. */
static int explore(const h5reader_machine *machine, int rank, bool *seen) {
    static const int weights[] = {[H5READER_DISTANCE_SAME_DOMAIN] = 100,
                                  [H5READER_DISTANCE_SAME_NODE] = 10,
                                  [H5READER_DISTANCE_OTHER_NODE] = 1};
    seen[rank] = true;
    int reached = 1;
    rank_neighbours edges = arrange_neighbours(machine, rank);
    for (int i = 0; i < edges.count; i++) {
        h5reader_distance distance = H5READER_DISTANCE_SAME_RANK;
        assert_ok(h5reader_machine_distance(machine, rank, edges.ranks[i], &distance));
        assert_int_equal(edges.weights[i], weights[distance]);
        rank_neighbours back = arrange_neighbours(machine, edges.ranks[i]);
        assert_int_equal(weight_of_edge(&back, rank), edges.weights[i]);
        reached += seen[edges.ranks[i]] ? 0 : explore(machine, edges.ranks[i], seen);
    }
    return reached;
}

static void the_graph_is_connected_symmetric_and_weighted(void **state) {
    (void)state;
    for (uint64_t i = 0; i < test_seed_count(100); i++) {
        test_random random = {test_first_seed() + i};
        test_context("seed %llu", (unsigned long long)random.state);
        h5reader_machine *machine = random_machine(&random);
        bool *seen = test_allocate((size_t)machine->info.rank_count, sizeof *seen);
        assert_int_equal(explore(machine, 0, seen), machine->info.rank_count);
        free(seen);
        free(machine);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_level_by_level), cmocka_unit_test(merges_uneven_levels),
        cmocka_unit_test(every_rank_has_its_own_cell_and_every_node_a_box),
        cmocka_unit_test(the_graph_is_connected_symmetric_and_weighted)};
    return RUN_TESTS(argc, argv, tests, NULL);
}
