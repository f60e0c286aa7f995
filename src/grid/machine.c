/* The calls of <h5reader/grid.h> that involve a communicator. */
#include "grid/arrange.h"

#include "mpi/map.h"

#include <h5reader/layer.h>
#include <stdlib.h>
#include <string.h>

/* Tell the ranks apart if they are in different calls. */
enum { MAP_CALL = 1, GRAPH_CALL, CART_CALL };

static const char no_domains[] = "sockets and NUMA domains are unknown: the ranks are not bound to "
                                 "them, each node has one, or this MPI does not tell";

static void summarise(h5reader_machine *machine, const char *domain_kind) {
    h5reader_machine_info *info = &machine->info;
    machine->level_names[0] = "node";
    machine->level_names[1] = domain_kind;
    info->level_count = domain_kind ? 2 : 1;
    info->unknown_reason = domain_kind ? NULL : no_domains;
    for (int rank = 0; rank < info->rank_count; rank++) {
        if (machine->places[rank].node >= info->node_count) {
            info->node_count = machine->places[rank].node + 1;
        }
    }
}

/* Collective. NULL on every rank if any failed. */
static h5reader_machine *map_group(rank_group *group, const char *absence, uint64_t call) {
    int count = group_size(group);
    h5reader_machine *machine = calloc(1, sizeof *machine + (size_t)count * sizeof(h5reader_place));
    h5reader_status status =
        machine ? H5READER_OK
                : h5reader_fail(H5READER_ERROR_MEMORY, "no memory to map %d ranks", count);
    if (group_agree(group, status, call) != H5READER_OK || !machine) {
        free(machine);
        return NULL;
    }
    machine->info = (h5reader_machine_info){.rank = group_rank(group),
                                            .rank_count = count,
                                            .node_count = 1,
                                            .level_names = machine->level_names,
                                            .unknown_reason = absence};
    machine->places[0] =
        (h5reader_place){.ranks_in_node = 1, .domains_in_node = 1, .ranks_in_domain = 1};
    if (!group) {
        return machine;
    }
    const char *domain_kind = NULL;
    if (map_gather(group, machine->places, &domain_kind) != H5READER_OK) {
        free(machine);
        return NULL;
    }
    summarise(machine, domain_kind);
    return machine;
}

/* Collective. `*group` is for group_close, whether or not this succeeds. */
static h5reader_machine *map_handle(h5reader_mpi_family family, int64_t comm, uint64_t call,
                                    rank_group **group) {
    const char *absence = NULL;
    *group = NULL;
    return group_open(family, comm, group, &absence) == H5READER_OK
               ? map_group(*group, absence, call)
               : NULL;
}

h5reader_machine *h5reader_map_machine_from_handle(h5reader_mpi_family family, int64_t comm) {
    rank_group *group = NULL;
    h5reader_machine *machine = map_handle(family, comm, MAP_CALL, &group);
    group_close(group);
    return machine;
}

void h5reader_machine_free(h5reader_machine *machine) {
    free(machine);
}

const h5reader_machine_info *h5reader_describe_machine(const h5reader_machine *machine) {
    if (!machine) {
        h5reader_fail_null("the map");
        return NULL;
    }
    return &machine->info;
}

const h5reader_place *h5reader_machine_place(const h5reader_machine *machine, int rank) {
    if (!h5reader_describe_machine(machine)) {
        return NULL;
    }
    if (rank < 0 || rank >= machine->info.rank_count) {
        h5reader_fail(H5READER_ERROR_BOUNDS, "the map has ranks 0 to %d, and no rank %d",
                      machine->info.rank_count - 1, rank);
        return NULL;
    }
    return &machine->places[rank];
}

h5reader_status h5reader_machine_distance(const h5reader_machine *machine, int rank, int other_rank,
                                          h5reader_distance *distance) {
    const h5reader_place *ours = h5reader_machine_place(machine, rank);
    const h5reader_place *theirs = ours ? h5reader_machine_place(machine, other_rank) : NULL;
    if (!theirs) {
        return h5reader_last_status();
    }
    if (!distance) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the place for the distance is NULL");
    }
    if (rank == other_rank) {
        *distance = H5READER_DISTANCE_SAME_RANK;
    } else if (ours->node != theirs->node) {
        *distance = H5READER_DISTANCE_OTHER_NODE;
    } else if (machine->info.level_count > 1 && ours->domain == theirs->domain) {
        *distance = H5READER_DISTANCE_SAME_DOMAIN;
    } else {
        *distance = H5READER_DISTANCE_SAME_NODE;
    }
    return H5READER_OK;
}

h5reader_status h5reader_graph_create_machine_from_handle(h5reader_mpi_family family, int64_t comm,
                                                          int64_t *graph) {
    if (graph) {
        *graph = H5READER_NO_COMM;
    }
    rank_group *group = NULL;
    h5reader_machine *machine = map_handle(family, comm, GRAPH_CALL, &group);
    h5reader_status status = machine ? H5READER_OK : h5reader_last_status();
    if (machine && group) {
        if (!graph) {
            status = h5reader_fail(H5READER_ERROR_ARGUMENT, "the place for the graph is NULL");
        }
        status = group_agree(group, status, GRAPH_CALL);
    }
    if (machine && group && status == H5READER_OK) {
        rank_neighbours edges = arrange_neighbours(machine, machine->info.rank);
        status = map_create_graph(group, comm, edges.count, edges.ranks, edges.weights, graph);
    }
    h5reader_machine_free(machine);
    group_close(group);
    return status;
}

/* What all ranks must have in common. Weights may differ by rounding, if the grid does not. */
typedef struct {
    int ndims, wants_comm;
    int periods[H5READER_MAX_AXES];
    grid_factors factors;
} cart_request;

static h5reader_status agree_on_grid(rank_group *group, h5reader_status status,
                                     const cart_request *request) {
    cart_request first = *request;
    status = group_agree(group, status, CART_CALL);
    if (status == H5READER_OK) {
        status = group_broadcast(group, &first, sizeof first);
        if (status == H5READER_OK && memcmp(&first, request, sizeof first) != 0) {
            status = h5reader_fail(H5READER_ERROR_MISMATCH,
                                   "the ranks ask for different Cartesian grids: all need the same "
                                   "ndims, weights, periods and dims, and all or none a `cart`");
        }
        status = group_agree(group, status, CART_CALL);
    }
    return status;
}

h5reader_status h5reader_cart_create_weighted_from_handle(h5reader_mpi_family family, int64_t comm,
                                                          int ndims, const double *weights,
                                                          const int *periods, int *dims,
                                                          int *coords, int64_t *cart) {
    if (cart) {
        *cart = H5READER_NO_COMM;
    }
    rank_group *group = NULL;
    h5reader_machine *machine = map_handle(family, comm, CART_CALL, &group);
    if (!machine) {
        group_close(group);
        return h5reader_last_status();
    }
    grid_position position;
    h5reader_status status =
        arrange_grid(machine, machine->info.rank, ndims, weights, dims, &position);
    cart_request request = {ndims, cart != NULL, {0}, position.factors};
    for (int axis = 0; status == H5READER_OK && periods && axis < ndims; axis++) {
        request.periods[axis] = periods[axis] != 0;
    }
    status = agree_on_grid(group, status, &request);
    if (status == H5READER_OK && group && cart) {
        status = map_create_cartesian(group, comm, position.rank, ndims, position.dims,
                                      request.periods, cart);
    }
    if (status == H5READER_OK) {
        memcpy(dims, position.dims, (size_t)ndims * sizeof *dims);
    }
    if (status == H5READER_OK && coords) {
        memcpy(coords, position.coords, (size_t)ndims * sizeof *coords);
    }
    h5reader_machine_free(machine);
    group_close(group);
    return status;
}
