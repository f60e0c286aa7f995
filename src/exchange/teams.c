#include "exchange/teams.h"

#include "base/memory.h"
#include "selection/sort.h"

/* Below this, a reply costs more as a message than as the copies that a relay makes of it. */
#define SMALL_REPLY (64 * KIB)

static void number_across_nodes(const job_shape *job, int per_node, int *spread_ranks) {
    for (int in_node = 0, next = 0; in_node < per_node; in_node++) {
        for (int64_t rank = in_node; rank < job->rank_count; rank += per_node) {
            spread_ranks[rank] = next++;
        }
    }
}

h5reader_status model_teams(const job_shape *job, int *spread_ranks, rank_team *teams,
                            int *members) {
    size_t count = (size_t)job->rank_count;
    int per_node = (int)larger(divide_up(count, (uint64_t)job->node_count), 1);
    number_across_nodes(job, per_node, spread_ranks);
    keyed *by_team = allocate(count, sizeof *by_team);
    TRY(allocated(by_team));
    for (int rank = 0; rank < job->rank_count; rank++) {
        int team = team_number(rank / per_node, job->node_count, rank % per_node);
        by_team[spread_ranks[rank]] = (keyed){(uint64_t)team, (uint64_t)rank};
    }
    h5reader_status status = sort_by_key(&by_team, count);
    int team_count = 0;
    for (size_t i = 0; i < count; i++) {
        team_count += i == 0 || by_team[i].key != by_team[i - 1].key;
        members[i] = spread_ranks[by_team[i].value];
    }
    for (size_t i = 0, first = 0, end = 0; i < count; i++) {
        for (first = i == end ? i : first; end < count && by_team[end].key == by_team[i].key;) {
            end++;
        }
        teams[by_team[i].value] =
            (rank_team){members + first, (int)(end - first), team_count, NULL};
    }
    free(by_team);
    return status;
}

bool relaying_pays(const traffic *direct, uint64_t spanned_bytes, size_t aggregators, int teams) {
    uint64_t most_relayed_orders = aggregators * (uint64_t)teams;
    if (direct->failures > 0 || 2 * direct->orders < 3 * most_relayed_orders ||
        direct->orders == 0) {
        return false;
    }
    return direct->reply_bytes / direct->orders < SMALL_REPLY ||
           direct->reply_bytes / 2 >= spanned_bytes || direct->orders / aggregators > MOST_TEAMS;
}

/* An aggregator is slow to answer while it reads, so it relays only if all its team are such. */
h5reader_status list_relays(relay_list *list, const rank_team *team, const domains *d,
                            size_t read_count) {
    size_t idle = 0;
    for (int i = 0; i < team->size; i++) {
        idle += (size_t)team->ranks[i] >= d->count;
    }
    size_t count = clamped(idle > 0 ? idle : (size_t)team->size, 1, larger(d->count, 1));
    list->ranks = team->ranks + (size_t)team->size - count;
    list->shares =
        (domains){.count = count, .edges = allocate(read_count * (count + 1), sizeof(uint64_t))};
    TRY(allocated(list->shares.edges));
    for (size_t read = 0; read < read_count; read++) {
        for (size_t i = 0; i <= count; i++) {
            list->shares.edges[read * (count + 1) + i] =
                d->edges[read * (d->count + 1) + i * d->count / count];
        }
    }
    return H5READER_OK;
}
