#include "base/arithmetic.h"
#include "base/memory.h"
#include "mpi/communicator.h"

struct rank_group {
    transport via;
    uint64_t calls;
    rank_group *parent;

    /* Found when first needed. Either group may be this one. */
    rank_group *node, *spread;
    machine_place place;
    rank_team team;
};

const transport *group_transport(const rank_group *group) {
    return &group->via;
}

int group_rank(const rank_group *group) {
    return group != NULL ? group->via.rank : 0;
}

int group_size(const rank_group *group) {
    return group != NULL ? group->via.size : 1;
}

void group_count_call(rank_group *group) {
    (group->parent != NULL ? group->parent : group)->calls++;
}

uint64_t group_call_count(const rank_group *group) {
    return group != NULL ? group->calls : 0;
}

/* Makes a group of the transport that a call with this `status` has made, on all ranks or none. */
static h5reader_status adopt(h5reader_status status, transport *made, rank_group *parent,
                             rank_group **group) {
    if (status != H5READER_OK) {
        return group_agree(parent, status, 0);
    }
    rank_group adopted = {.via = *made, .parent = parent};
    rank_group *kept = allocate(1, sizeof adopted);
    status = group_agree(parent != NULL ? parent : &adopted, allocated(kept), 0);
    if (status != H5READER_OK || kept == NULL) {
        free(kept);
        made->kind->close(made);
        return status;
    }
    *kept = adopted;
    *group = kept;
    return H5READER_OK;
}

h5reader_status group_create(transport *via, rank_group **group) {
    return adopt(H5READER_OK, via, NULL, group);
}

void group_close(rank_group *group) {
    if (group == NULL) {
        return;
    }
    group_close(group->team.group);
    group_close(group->spread != group ? group->spread : NULL);
    group_close(group->node != group ? group->node : NULL);
    group->via.kind->close(&group->via);
    free((void *)group->team.ranks);
    free(group);
}

static h5reader_status split(rank_group *group, split_kind how, int key, rank_group **part) {
    transport made;
    group_count_call(group);
    TRY(group->via.kind->check(&group->via));
    return adopt(group->via.kind->split(&group->via, how, key, &made), &made, group, part);
}

h5reader_status group_node(rank_group *group, rank_group **node) {
    if (group != NULL && group->node == NULL) {
        TRY(split(group, SPLIT_BY_NODE, 0, &group->node));
        /* Communicators are scarce. */
        if (group_size(group->node) == group_size(group)) {
            group_close(group->node);
            group->node = group;
        }
    }
    *node = group != NULL ? group->node : NULL;
    return H5READER_OK;
}

h5reader_status group_locate(rank_group *group, const machine_place **place) {
    if (group->place.node_count == 0) {
        rank_group *node = NULL;
        machine_place found = {0};
        TRY(group_node(group, &node));
        TRY(group_agree(group, machine_locate(group_comm(group), group_comm(node), &found), 0));
        group->place = found;
    }
    *place = &group->place;
    return H5READER_OK;
}

/* One from each node, then one from each node's next socket, and so on. Ties go by rank. */
h5reader_status group_spread(rank_group *group, rank_group **spread, int *node_count) {
    const machine_place *place = NULL;
    TRY(group_locate(group, &place));
    if (place->node_count == 1 && place->domain_kind == NULL) {
        group->spread = group;
    } else if (group->spread == NULL) {
        int turn = place->own.rank_in_domain * place->own.domains_in_node + place->own.domain;
        TRY(split(group, SPLIT_NOTHING, turn, &group->spread));
    }
    *spread = group->spread;
    *node_count = place->node_count;
    return H5READER_OK;
}

static h5reader_status list_team(rank_group *group, rank_group *members) {
    int *ranks = allocate((uint64_t)members->via.size, sizeof *ranks);
    uint64_t teams = members->via.rank == 0;
    h5reader_status status = group_agree(group, allocated(ranks), 0);
    if (status == H5READER_OK) {
        int code = MPI_Allgather(&group->spread->via.rank, 1, MPI_INT, ranks, 1, MPI_INT,
                                 group_comm(members));
        status = group_agree(group, mpi_status(code, "MPI_Allgather"), 0);
    }
    if (status == H5READER_OK) {
        status = group_reduce(group, REDUCE_SUM, &teams, 1);
    }
    if (status != H5READER_OK) {
        free(ranks);
        return status;
    }
    group->team = (rank_team){ranks, members->via.size, (int)teams, members};
    return H5READER_OK;
}

h5reader_status group_team(rank_group *group, rank_team *team) {
    if (group->team.ranks == NULL) {
        rank_group *spread = NULL;
        rank_group *members = NULL;
        int node_count = 0;
        MPI_Comm comm = MPI_COMM_NULL;
        TRY(group_spread(group, &spread, &node_count));
        int number = team_number(group->place.own.node, node_count, group->place.own.rank_in_node);
        TRY(mpi_status(MPI_Comm_split(group_comm(group), number, spread->via.rank, &comm),
                       "MPI_Comm_split"));
        transport made = transport_on(comm);
        TRY(adopt(H5READER_OK, &made, group, &members));
        h5reader_status status = members != NULL ? list_team(group, members) : H5READER_ERROR_MPI;
        if (status != H5READER_OK) {
            group_close(members);
            return status;
        }
    }
    *team = group->team;
    return H5READER_OK;
}
