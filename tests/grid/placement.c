/* Opening, reading, the map and the grids, wherever the ranks run. Most machines are generated, and
 * shown to the library through MPI's profiling interface. The last test takes the launcher's. */
#include "random.h"
#include "sample.h"

#include <h5reader/grid.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_RANKS = 16 };

/* Sets of sockets and of NUMA domains are bit masks; they are 0 for a rank that is not bound. */
static struct {
    bool is_generated;
    int node[MOST_RANKS];
    unsigned sockets[MOST_RANKS], numa_domains[MOST_RANKS];
} machine;

static unsigned parts_under(int first_core, int cores, int cores_in_part) {
    unsigned parts = 0;
    for (int core = first_core; core < first_core + cores; core++) {
        parts |= 1U << (core / cores_in_part);
    }
    return parts;
}

static void generate_machine(test_random *random) {
    int ranks = test_rank_count();
    int nodes = (int)random_between(random, 1, 3);
    int cores_in_numa = (int)random_between(random, 3, 6);
    int cores_in_socket = cores_in_numa * (int)random_between(random, 1, 8);
    int cores = (int)random_between(random, 1, 4);
    uint64_t order = random_below(random, 3);
    uint64_t binding = random_below(random, 6);
    int taken[3] = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const int choices[] = {rank * nodes / ranks, rank % nodes,
                               (int)random_below(random, (uint64_t)nodes)};
        int node = machine.node[rank] = choices[order];
        int first_core = cores * (binding == 0 ? (int)random_below(random, 8) : taken[node]++);
        bool is_bound = binding != 1 && (binding != 2 || random_one_in(random, 2));
        machine.sockets[rank] = is_bound ? parts_under(first_core, cores, cores_in_socket) : 0;
        machine.numa_domains[rank] = is_bound ? parts_under(first_core, cores, cores_in_numa) : 0;
    }
    machine.is_generated = true;
}

/* Gives the size of `comm`, and the rank in the world of each of its ranks. */
static int world_ranks(MPI_Comm comm, int *ranks) {
    int size = 0;
    int rank = test_rank();
    MPI_Comm_size(comm, &size);
    MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, comm);
    return size;
}

/* As Open MPI does, gives each rank all that share a part with it. No other rank keeps the same
 * communicator, so any message on it would never arrive. */
static void split_by_neighbours(MPI_Comm node, const unsigned *parts, MPI_Comm *neighbours) {
    int ranks[MOST_RANKS];
    int size = world_ranks(node, ranks);
    for (int i = 0; i < size; i++) {
        bool is_own = ranks[i] == test_rank();
        MPI_Comm made = MPI_COMM_NULL;
        MPI_Comm_split(node, is_own || (parts[ranks[i]] & parts[test_rank()]) ? 0 : MPI_UNDEFINED,
                       0, &made);
        if (is_own) {
            *neighbours = made;
        } else if (made != MPI_COMM_NULL) {
            MPI_Comm_free(&made);
        }
    }
}

static bool asks_for_sockets(int split_type, MPI_Info info) {
#if defined(OPEN_MPI)
    (void)info;
    return split_type == OMPI_COMM_TYPE_SOCKET;
#else
    (void)split_type;
    int length = 0;
    int found = 0;
    MPI_Info_get_valuelen(info, "mpi_hw_resource_type", &length, &found);
    return length == sizeof "Package" - 1;
#endif
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    if (!machine.is_generated) {
        return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
    }
    if (split_type == MPI_COMM_TYPE_SHARED) {
        return MPI_Comm_split(comm, machine.node[test_rank()], key, newcomm);
    }
    split_by_neighbours(
        comm, asks_for_sockets(split_type, info) ? machine.sockets : machine.numa_domains, newcomm);
    return MPI_SUCCESS;
}

/* Ranks that each lie within one socket, or NUMA domain, share a domain only if it is the same. */
static void check_against_generated(const h5reader_machine *map, int rank, int other) {
    const h5reader_machine_info *info = h5reader_describe_machine(map);
    h5reader_distance distance = H5READER_DISTANCE_SAME_RANK;
    assert_ok(h5reader_machine_distance(map, rank, other, &distance));
    bool same_node = machine.node[rank] == machine.node[other];
    assert_int_equal(distance != H5READER_DISTANCE_OTHER_NODE, same_node);
    if (info->level_count == 2 && same_node && rank != other) {
        const unsigned *parts =
            strcmp(info->level_names[1], "socket") == 0 ? machine.sockets : machine.numa_domains;
        if (__builtin_popcount(parts[rank]) == 1 && __builtin_popcount(parts[other]) == 1) {
            assert_int_equal(distance == H5READER_DISTANCE_SAME_DOMAIN,
                             parts[rank] == parts[other]);
        }
    }
}

/* Returns whether the domains are known. */
static bool check_map(void) {
    h5reader_machine *map = h5reader_map_machine(MPI_COMM_WORLD);
    assert_made(map);
    for (int rank = 0; rank < test_rank_count(); rank++) {
        const h5reader_place *ours = h5reader_machine_place(map, rank);
        h5reader_place counted = {.node = ours->node, .domain = ours->domain};
        for (int other = 0; other < test_rank_count(); other++) {
            const h5reader_place *theirs = h5reader_machine_place(map, other);
            bool same_node = theirs->node == ours->node;
            bool same_domain = same_node && theirs->domain == ours->domain;
            counted.ranks_in_node += same_node;
            counted.rank_in_node += same_node && other < rank;
            counted.domains_in_node += same_node && theirs->rank_in_domain == 0;
            counted.ranks_in_domain += same_domain;
            counted.rank_in_domain += same_domain && other < rank;
            if (machine.is_generated) {
                check_against_generated(map, rank, other);
            }
        }
        assert_that(memcmp(ours, &counted, sizeof counted) == 0, "rank %d is misplaced", rank);
        assert_between((uint64_t)ours->domain + 1, 1, (uint64_t)ours->domains_in_node);
    }
    bool knows_domains = h5reader_describe_machine(map)->level_count == 2;
    h5reader_machine_free(map);
    return knows_domains;
}

static void check_grid_has_each_block_once(void) {
    int dims[2] = {0};
    int coords[2];
    assert_ok(h5reader_cart_create_weighted(MPI_COMM_WORLD, 2, (double[]){1, 0.4}, NULL, dims,
                                            coords, NULL));
    assert_int_equal(dims[0] * dims[1], test_rank_count());
    assert_true(coords[0] < dims[0] && coords[1] < dims[1]);
    assert_int_equal(test_sum(1U << (coords[0] * dims[1] + coords[1])),
                     (1U << test_rank_count()) - 1);
}

static void check_graph_is_connected(void) {
    MPI_Comm graph = MPI_COMM_NULL;
    assert_ok(h5reader_graph_create_machine(MPI_COMM_WORLD, &graph));
    unsigned heard = 1U << test_rank();
    for (int round = 1; round < test_rank_count(); round++) {
        unsigned news[MOST_RANKS] = {0};
        MPI_Neighbor_allgather(&heard, 1, MPI_UNSIGNED, news, 1, MPI_UNSIGNED, graph);
        for (size_t i = 0; i < COUNT_OF(news); i++) {
            heard |= news[i];
        }
    }
    assert_int_equal(__builtin_popcount(heard), test_rank_count());
    MPI_Comm_free(&graph);
}

static void check_reading(uint64_t aggregators) {
    h5reader_file *file = test_open(
        sample_path(), "backend=collective,buffer_size=32KiB,aggregators=%" PRIu64, aggregators);
    for (size_t i = aggregators % 2; i < SAMPLE_COLUMN_COUNT; i += 2) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read_comb(column, 30 * (uint64_t)test_rank(), 40, 900, SAMPLE_SIZE));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void generated_machines_work(void **state) {
    (void)state;
    uint64_t with_domains = 0;
    uint64_t count = test_seed_count(12);
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + count; seed++) {
        test_context("seed %" PRIu64, seed);
        test_random random = {seed};
        generate_machine(&random);
        with_domains += check_map();
        check_grid_has_each_block_once();
        check_graph_is_connected();
        check_reading(random_between(&random, 1, (uint64_t)test_rank_count()));
    }
    machine.is_generated = false;
    assert_true(with_domains >= count / 4);
}

static void launched_ranks_may_straddle_sockets(void **state) {
    (void)state;
    assert_true(check_map());
    check_grid_has_each_block_once();
    check_graph_is_connected();
    check_reading(2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(generated_machines_work),
                                       cmocka_unit_test(launched_ranks_may_straddle_sockets)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
