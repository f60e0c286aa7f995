/* The ranks of a reader. Every call takes NULL as a group of one, so that the code above need not
 * know whether there is MPI. */
#ifndef H5READER_MPI_GROUP_H
#define H5READER_MPI_GROUP_H

#include "mpi/library.h"

typedef struct rank_group rank_group;

/* Collective. Where MPI cannot be used, `*group` is NULL and `*absence` says why. */
h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence);

/* Harmless after MPI_Finalize. */
void group_close(rank_group *group);

int group_rank(const rank_group *group);
int group_size(const rank_group *group);

/* Collective calls made so far. */
uint64_t group_call_count(const rank_group *group);

/* The rest are collective. */

/* Gives every rank the failure of the lowest that has one, or else an error if the signatures
 * differ. Each public collective call starts with this, so any two of them match. If it fails,
 * the call must end at once, since the other ranks may be in a different one. */
h5reader_status group_agree(rank_group *group, h5reader_status status, uint64_t signature);

/* From rank 0. */
h5reader_status group_broadcast(rank_group *group, void *bytes, size_t size);

/* Agrees, and then gives the other ranks a copy of rank 0's bytes, to free. */
h5reader_status group_share(rank_group *group, h5reader_status status, uint64_t signature,
                            void **bytes, size_t *size);

/* In place. Values must be below 2^63, since some MPIs compare unsigned ones as signed. */
typedef enum { REDUCE_MIN, REDUCE_SUM, REDUCE_MAX } reduction;
h5reader_status group_reduce(rank_group *group, reduction how, uint64_t *values, size_t count);

/* The ranks that share this one's memory, in the group's order. It belongs to `group`. Only the
 * first call communicates. */
h5reader_status group_node(rank_group *group, rank_group **node);

/* The same ranks, numbered so that any first few are spread over the nodes and their sockets.
 * Aggregator i is rank i of it, so nobody holds a table of them. It belongs to `group`. */
h5reader_status group_spread(rank_group *group, rank_group **spread, int *node_count);

/* Ranks that combine their orders: those of one node. A huge node is split, and in a huge job
 * neighbouring nodes are joined, so that no rank hears from many more than MOST_TEAMS others. */
enum { MOST_TEAMS = 1000, MOST_TEAM_RANKS_IN_NODE = 512 };

static inline int team_number(int node, int node_count, int rank_in_node) {
    return node_count > MOST_TEAMS ? node / ((node_count - 1) / MOST_TEAMS + 1)
                                   : node + node_count * (rank_in_node / MOST_TEAM_RANKS_IN_NODE);
}

typedef struct {
    const int *ranks; /* ascending, as group_spread numbers them */
    int size, team_count;
    rank_group *group;
} rank_team;

/* This rank's team. It belongs to `group`. Only the first call communicates. */
h5reader_status group_team(rank_group *group, rank_team *team);

#endif
