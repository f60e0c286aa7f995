/* Arranges the ranks of a mapped machine as a graph, or as a grid. Pure. */
#include "grid/arrange.h"
#include "grid/dims.h"

#include <h5reader/layer.h>

enum { ACROSS_NODES_WEIGHT = 1, SAME_NODE_WEIGHT = 10, SAME_DOMAIN_WEIGHT = 100 };

/* One of `count`: a node of the job, a domain of its node, or a rank of its domain. */
typedef struct {
    int index, count;
} level_index;

static level_index index_at(const h5reader_machine *machine, int rank, hardware_level level) {
    const h5reader_place *place = &machine->places[rank];
    switch (level) {
    case LEVEL_NODES:
        return (level_index){place->node, machine->info.node_count};
    case LEVEL_DOMAINS:
        return (level_index){place->domain, place->domains_in_node};
    default:
        return (level_index){place->rank_in_domain, place->ranks_in_domain};
    }
}

/* Two ranks are joined if their indices are adjacent at one level, the same above it, and the first
 * below it. Gives that level, or LEVEL_COUNT. */
static hardware_level joining_level(const h5reader_machine *machine, int rank, int other) {
    hardware_level joining = LEVEL_COUNT;
    for (hardware_level level = LEVEL_NODES; level < LEVEL_COUNT; level++) {
        level_index ours = index_at(machine, rank, level);
        level_index theirs = index_at(machine, other, level);
        if (joining != LEVEL_COUNT) {
            if (ours.index != 0 || theirs.index != 0) {
                return LEVEL_COUNT;
            }
        } else if (ours.index != theirs.index) {
            if ((ours.index + 1) % ours.count != theirs.index &&
                (theirs.index + 1) % ours.count != ours.index) {
                return LEVEL_COUNT;
            }
            joining = level;
        }
    }
    return joining;
}

rank_neighbours arrange_neighbours(const h5reader_machine *machine, int rank) {
    const int weights[LEVEL_COUNT] = {ACROSS_NODES_WEIGHT, SAME_NODE_WEIGHT,
                                      machine->info.level_count > 1 ? SAME_DOMAIN_WEIGHT
                                                                    : SAME_NODE_WEIGHT};
    rank_neighbours neighbours = {0};
    for (int other = 0; other < machine->info.rank_count; other++) {
        hardware_level level = joining_level(machine, rank, other);
        if (level != LEVEL_COUNT) {
            neighbours.ranks[neighbours.count] = other;
            neighbours.weights[neighbours.count++] = weights[level];
        }
    }
    return neighbours;
}

/* Counts the ranks that come earlier by node, then domain: in the job, or in this rank's node. */
static int ranks_before(const h5reader_machine *machine, int rank, bool within_node) {
    const h5reader_place *ours = &machine->places[rank];
    int before = ours->rank_in_domain;
    for (int other = 0; other < machine->info.rank_count; other++) {
        const h5reader_place *theirs = &machine->places[other];
        before += theirs->node == ours->node ? theirs->domain < ours->domain
                                             : !within_node && theirs->node < ours->node;
    }
    return before;
}

/* An uneven level cannot be a factor, and merges with all below it. Gives the count of levels. */
static int find_even_levels(const h5reader_machine *machine, int rank, level_index *indices) {
    const h5reader_place *ours = &machine->places[rank];
    bool even_domains = true;
    for (int other = 0; other < machine->info.rank_count; other++) {
        const h5reader_place *theirs = &machine->places[other];
        if (theirs->ranks_in_node != ours->ranks_in_node) {
            indices[0] =
                (level_index){ranks_before(machine, rank, false), machine->info.rank_count};
            return 1;
        }
        even_domains = even_domains && theirs->ranks_in_domain == ours->ranks_in_domain;
    }
    indices[0] = index_at(machine, rank, LEVEL_NODES);
    if (!even_domains) {
        indices[1] = (level_index){ranks_before(machine, rank, true), ours->ranks_in_node};
        return 2;
    }
    indices[1] = index_at(machine, rank, LEVEL_DOMAINS);
    indices[2] = index_at(machine, rank, LEVEL_RANKS);
    return LEVEL_COUNT;
}

static h5reader_status add_level(dims_problem *problem, int level, level_index own,
                                 grid_position *position) {
    int *factors = position->factors.by_level[level];
    h5reader_status status = dims_factor(problem, own.count, factors);
    for (int axis = problem->ndims - 1; status == H5READER_OK && axis >= 0; axis--) {
        position->coords[axis] = position->coords[axis] * factors[axis] + own.index % factors[axis];
        position->dims[axis] *= factors[axis];
        own.index /= factors[axis];
        if (problem->presets[axis] == 0) {
            problem->free_processes /= factors[axis];
        }
    }
    return status;
}

h5reader_status arrange_grid(const h5reader_machine *machine, int rank, int ndims,
                             const double *weights, const int *presets, grid_position *position) {
    *position = (grid_position){0};
    if (ndims > H5READER_MAX_AXES) {
        return h5reader_fail(H5READER_ERROR_LIMIT, "a Cartesian grid has at most %d axes, not %d",
                             H5READER_MAX_AXES, ndims);
    }
    dims_problem problem;
    h5reader_status status = dims_pose(machine->info.rank_count, ndims, weights, presets, &problem);
    for (int axis = 0; axis < ndims; axis++) {
        position->dims[axis] = 1;
    }
    problem.so_far = position->dims;

    level_index indices[LEVEL_COUNT];
    int level_count = find_even_levels(machine, rank, indices);
    for (int level = 0; status == H5READER_OK && level < level_count; level++) {
        status = add_level(&problem, level, indices[level], position);
    }
    for (int axis = 0; axis < ndims; axis++) {
        position->rank = position->rank * position->dims[axis] + position->coords[axis];
    }
    return status;
}
