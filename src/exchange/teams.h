/* Who relays for whom, and whether relaying pays. A team is usually the ranks of one node. */
#ifndef H5READER_EXCHANGE_TEAMS_H
#define H5READER_EXCHANGE_TEAMS_H

#include "mpi/group.h"
#include "plan/domains.h"

/* For a job that one process plays, with its ranks in equal blocks over the nodes. Gives what
 * group_spread and group_team would give each rank. The teams point into `members`. */
h5reader_status model_teams(const job_shape *job, int *spread_ranks, rank_team *teams,
                            int *members);

/* What the ranks would exchange with the aggregators directly. All members are summed. */
typedef struct {
    uint64_t orders, reply_bytes, failures;
} traffic;

/* `spanned_bytes` lie between the first and the last wanted element of each dataset. */
bool relaying_pays(const traffic *direct, uint64_t spanned_bytes, size_t aggregators, int teams);

/* A team's relays. Each serves a run of neighbouring aggregators, whose domains make one. */
typedef struct {
    const int *ranks;
    domains shares;
} relay_list;

/* Free `list->shares` after a failure too. */
h5reader_status list_relays(relay_list *list, const rank_team *team, const domains *d,
                            size_t read_count);

#endif
