#include "base/arithmetic.h"
#include "base/memory.h"
#include "mpi/communicator.h"
#include "mpi/waiting.h"

#include <limits.h>

/* Room for this much is set aside before the size is known, which saves an agreement. */
enum { SMALL_SHARE_BYTES = 32768 };

struct rank_group {
    MPI_Comm comm;
    int rank, size;
    uint64_t calls;
    rank_group *parent;

    /* Found when first needed. Either group may be this one. */
    rank_group *node, *spread;
    machine_place place;
    rank_team team;
};

MPI_Comm group_comm(const rank_group *group) {
    return group->comm;
}

int group_rank(const rank_group *group) {
    return group != NULL ? group->rank : 0;
}

int group_size(const rank_group *group) {
    return group != NULL ? group->size : 1;
}

void group_count_call(rank_group *group) {
    (group->parent != NULL ? group->parent : group)->calls++;
}

uint64_t group_call_count(const rank_group *group) {
    return group != NULL ? group->calls : 0;
}

/* Takes over the communicator that a call returning `code` has made, on all ranks or on none. */
static h5reader_status adopt(int code, const char *call, const MPI_Comm *comm, rank_group *parent,
                             rank_group **group) {
    if (code != MPI_SUCCESS) {
        return group_agree(parent, mpi_status(code, call), 0);
    }
    rank_group made = {.comm = *comm, .parent = parent};
    MPI_Comm_set_errhandler(made.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(made.comm, &made.rank);
    MPI_Comm_size(made.comm, &made.size);
    rank_group *kept = allocate(1, sizeof made);
    h5reader_status status = group_agree(parent != NULL ? parent : &made, allocated(kept), 0);
    if (status != H5READER_OK || kept == NULL) {
        free(kept);
        MPI_Comm_free(&made.comm);
        return status;
    }
    mpi_count_communicator(1);
    *kept = made;
    *group = kept;
    return H5READER_OK;
}

h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence) {
    *group = NULL;
    MPI_Comm given = MPI_COMM_NULL;
    MPI_Comm own = MPI_COMM_NULL;
    TRY(mpi_find_communicator(family, handle, &given, absence));
    return *absence != NULL ? H5READER_OK
                            : adopt(MPI_Comm_dup(given, &own), "MPI_Comm_dup", &own, NULL, group);
}

void group_close(rank_group *group) {
    if (group == NULL) {
        return;
    }
    group_close(group->team.group);
    group_close(group->spread != group ? group->spread : NULL);
    group_close(group->node != group ? group->node : NULL);
    if (mpi_is_running()) {
        MPI_Comm_free(&group->comm);
    }
    mpi_count_communicator(-1);
    free((void *)group->team.ranks);
    free(group);
}

static h5reader_status start_call(rank_group *group) {
    group_count_call(group);
    return mpi_check_callable();
}

/* A small broadcast may wait for its root's work. A large one follows an agreement, and moves only
 * while the ranks poll. */
static h5reader_status broadcast_from(rank_group *group, int root, void *bytes, size_t size) {
    if (group != NULL && size > 0 && size <= SMALL_SHARE_BYTES) {
        MPI_Request request;
        TRY(start_call(group));
        return mpi_wait(MPI_Ibcast(bytes, (int)size, MPI_BYTE, root, group->comm, &request),
                        &request, "MPI_Ibcast", size);
    }
    for (size_t done = 0; group != NULL && done < size; done += GIB) {
        TRY(start_call(group));
        TRY(mpi_status(MPI_Bcast((char *)bytes + done, (int)smaller(size - done, GIB), MPI_BYTE,
                                 root, group->comm),
                       "MPI_Bcast"));
    }
    return H5READER_OK;
}

h5reader_status group_broadcast(rank_group *group, void *bytes, size_t size) {
    return broadcast_from(group, 0, bytes, size);
}

h5reader_status group_reduce(rank_group *group, reduction how, uint64_t *values, size_t count) {
    MPI_Op operation = how == REDUCE_SUM ? MPI_SUM : (how == REDUCE_MIN ? MPI_MIN : MPI_MAX);
    for (size_t done = 0; group != NULL && done < count; done += INT_MAX) {
        TRY(start_call(group));
        MPI_Request request;
        TRY(mpi_wait(MPI_Iallreduce(MPI_IN_PLACE, values + done,
                                    (int)smaller(count - done, INT_MAX), MPI_INT64_T, operation,
                                    group->comm, &request),
                     &request, "MPI_Iallreduce", count * sizeof *values));
    }
    return H5READER_OK;
}

/* One reduction finds the failure to report, compares the signatures, and carries `*most`. */
static h5reader_status agree(rank_group *group, h5reader_status status, uint64_t signature,
                             uint64_t *most) {
    uint64_t ranks = (uint64_t)group->size;
    uint64_t precedence = 0;
    if (status != H5READER_OK) {
        precedence = ranks - (uint64_t)group->rank + (last_failure()->is_consequence ? 0 : ranks);
    }
    signature &= INT64_MAX;
    uint64_t values[] = {precedence, signature, INT64_MAX - signature, *most};
    TRY(group_reduce(group, REDUCE_MAX, values, LENGTH_OF(values)));
    *most = values[3];
    if (values[0] > 0) {
        int root = (int)(ranks - 1 - (values[0] - 1) % ranks);
        if (root == group->rank) {
            failure_name_rank(root);
            last_failure()->status = status;
        }
        TRY(broadcast_from(group, root, last_failure(), sizeof(failure)));
        return h5reader_last_status();
    }
    if (values[1] != INT64_MAX - values[2]) {
        return FAIL(H5READER_ERROR_MISMATCH,
                    "the ranks made different calls, or named different files or datasets in one");
    }
    return H5READER_OK;
}

h5reader_status group_agree(rank_group *group, h5reader_status status, uint64_t signature) {
    uint64_t unused = 0;
    return group != NULL ? agree(group, status, signature, &unused) : status;
}

h5reader_status group_share(rank_group *group, h5reader_status status, uint64_t signature,
                            void **bytes, size_t *size) {
    if (group == NULL) {
        return status;
    }
    bool is_root = group->rank == 0;
    uint64_t shared = is_root ? *size : 0;
    void *copy = NULL;
    if (!is_root && status == H5READER_OK) {
        status = allocated(copy = allocate(SMALL_SHARE_BYTES, 1));
    }
    status = agree(group, status, signature, &shared);
    if (status == H5READER_OK && shared > SMALL_SHARE_BYTES) {
        free(copy);
        copy = is_root ? NULL : allocate(shared, 1);
        status = group_agree(group, is_root ? H5READER_OK : allocated(copy), 0);
    }
    if (status == H5READER_OK) {
        status = group_broadcast(group, is_root ? *bytes : copy, shared);
    }
    if (status != H5READER_OK || is_root) {
        free(copy);
        return status;
    }
    *bytes = copy;
    *size = shared;
    return H5READER_OK;
}

h5reader_status group_node(rank_group *group, rank_group **node) {
    if (group != NULL && group->node == NULL) {
        MPI_Comm comm = MPI_COMM_NULL;
        TRY(start_call(group));
        TRY(adopt(MPI_Comm_split_type(group->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm),
                  "MPI_Comm_split_type", &comm, group, &group->node));
        /* Communicators are scarce. */
        if (group_size(group->node) == group->size) {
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
        TRY(group_agree(group, machine_locate(group->comm, node->comm, &found), 0));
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
        MPI_Comm comm = MPI_COMM_NULL;
        TRY(adopt(MPI_Comm_split(group->comm, 0, turn, &comm), "MPI_Comm_split", &comm, group,
                  &group->spread));
    }
    *spread = group->spread;
    *node_count = place->node_count;
    return H5READER_OK;
}

static h5reader_status list_team(rank_group *group, rank_group *members) {
    int *ranks = allocate((uint64_t)members->size, sizeof *ranks);
    uint64_t teams = members->rank == 0;
    h5reader_status status = group_agree(group, allocated(ranks), 0);
    if (status == H5READER_OK) {
        int code =
            MPI_Allgather(&group->spread->rank, 1, MPI_INT, ranks, 1, MPI_INT, members->comm);
        status = group_agree(group, mpi_status(code, "MPI_Allgather"), 0);
    }
    if (status == H5READER_OK) {
        status = group_reduce(group, REDUCE_SUM, &teams, 1);
    }
    if (status != H5READER_OK) {
        free(ranks);
        return status;
    }
    group->team = (rank_team){ranks, members->size, (int)teams, members};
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
        TRY(adopt(MPI_Comm_split(group->comm, number, spread->rank, &comm), "MPI_Comm_split", &comm,
                  group, &members));
        h5reader_status status = members != NULL ? list_team(group, members) : H5READER_ERROR_MPI;
        if (status != H5READER_OK) {
            group_close(members);
            return status;
        }
    }
    *team = group->team;
    return H5READER_OK;
}
