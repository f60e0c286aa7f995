#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/version.h"
#include "mpi/communicator.h"
#include "mpi/machine.h"

#include <limits.h>

/* Fits on the stack, so that receiving it cannot fail. */
enum { SMALL_SHARE_BYTES = 32768 };

struct rank_group {
    MPI_Comm comm;
    int rank, size;
    uint64_t calls;
    rank_group *parent, *spread;
    int node_count;
};

#if defined(OPEN_MPI)
#define FAMILY H5READER_MPI_OPEN_MPI
#define VERSION \
    "Open MPI " VERSION_TEXT(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)
#elif defined(MPICH_VERSION)
#define FAMILY H5READER_MPI_MPICH
#define VERSION "MPICH " MPICH_VERSION
#else
#define FAMILY H5READER_MPI_OTHER
#define VERSION "MPI " VERSION_TEXT(MPI_VERSION, MPI_SUBVERSION, 0)
#endif

h5reader_mpi_family mpi_family(void) {
    return FAMILY;
}

const char *mpi_version(void) {
    return VERSION;
}

bool mpi_is_running(void) {
    return h5reader_running_mpi() != H5READER_MPI_INACTIVE;
}

h5reader_status mpi_status(int code, const char *call) {
    if (code == MPI_SUCCESS) {
        return H5READER_OK;
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return FAIL(H5READER_ERROR_MPI, "%s failed: %s", call, text);
}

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

/* Takes over a new communicator, on all ranks or on none. */
static h5reader_status adopt(MPI_Comm comm, rank_group *parent, rank_group **group) {
    rank_group made = {.comm = comm, .parent = parent};
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &made.rank);
    MPI_Comm_size(comm, &made.size);
    rank_group *kept = allocate(1, sizeof made);
    h5reader_status status = group_agree(parent != NULL ? parent : &made, allocated(kept), 0);
    if (status != H5READER_OK || kept == NULL) {
        free(kept);
        MPI_Comm_free(&comm);
        return status;
    }
    *kept = made;
    *group = kept;
    return H5READER_OK;
}

static h5reader_status check_family(h5reader_mpi_family family) {
    static const char *const names[] = {[H5READER_MPI_OPEN_MPI] = "Open MPI",
                                        [H5READER_MPI_MPICH] = "MPICH",
                                        [H5READER_MPI_OTHER] = "another MPI"};
    if ((unsigned)family > H5READER_MPI_OTHER) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_mpi_family", (int)family);
    }
    if (family >= H5READER_MPI_OPEN_MPI && family != FAMILY) {
        return FAIL(H5READER_ERROR_MPI,
                    "the application uses %s, but h5reader was built with %s; build both with the "
                    "same MPI",
                    names[family], VERSION);
    }
    return H5READER_OK;
}

h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence) {
    *group = NULL;
    *absence = NULL;
    TRY(check_family(family));
    if (family == H5READER_MPI_NONE) {
        *absence = "the application was compiled without MPI";
        return H5READER_OK;
    }
    if (family == H5READER_MPI_INACTIVE || !mpi_is_running()) {
        *absence = "MPI is not running: it is before MPI_Init or after MPI_Finalize";
        return H5READER_OK;
    }
    MPI_Comm given = MPI_Comm_f2c((MPI_Fint)handle);
    if (given == MPI_COMM_NULL) {
        *absence = "the communicator is MPI_COMM_NULL";
        return H5READER_OK;
    }
    int joins_two_groups = 0;
    if (given == (MPI_Comm)0 || MPI_Comm_test_inter(given, &joins_two_groups) != MPI_SUCCESS ||
        joins_two_groups) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the handle is %s",
                    joins_two_groups ? "an intercommunicator" : "not a communicator");
    }
    MPI_Comm own = MPI_COMM_NULL;
    TRY(mpi_status(MPI_Comm_dup(given, &own), "MPI_Comm_dup"));
    return adopt(own, NULL, group);
}

void group_close(rank_group *group) {
    if (group == NULL) {
        return;
    }
    group_close(group->spread);
    if (mpi_is_running()) {
        MPI_Comm_free(&group->comm);
    }
    free(group);
}

static h5reader_status start_call(rank_group *group) {
    group_count_call(group);
    return mpi_is_running() ? H5READER_OK
                            : FAIL(H5READER_ERROR_MPI, "a collective call came after MPI_Finalize");
}

static h5reader_status broadcast_from(rank_group *group, int root, void *bytes, size_t size) {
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
        TRY(mpi_status(MPI_Allreduce(MPI_IN_PLACE, values + done,
                                     (int)smaller(count - done, INT_MAX), MPI_INT64_T, operation,
                                     group->comm),
                       "MPI_Allreduce"));
    }
    return H5READER_OK;
}

/* One reduction finds the failure to report, compares the signatures, and carries `*most`. */
static h5reader_status agree(rank_group *group, h5reader_status status, uint64_t signature,
                             uint64_t *most) {
    uint64_t ranks = (uint64_t)group->size;
    uint64_t claim = 0;
    if (status != H5READER_OK) {
        claim = ranks - (uint64_t)group->rank + (last_failure()->is_consequence ? 0 : ranks);
    }
    signature &= INT64_MAX;
    uint64_t values[] = {claim, signature, INT64_MAX - signature, *most};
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
    uint64_t shared = group->rank == 0 ? *size : 0;
    TRY(agree(group, status, signature, &shared));
    if (group->rank != 0) {
        *bytes = allocate(shared, 1);
        *size = *bytes != NULL ? shared : 0;
        status = allocated(*bytes);
    }
    if (shared > SMALL_SHARE_BYTES) {
        TRY(group_agree(group, status, 0));
    }
    char discarded[SMALL_SHARE_BYTES];
    TRY(group_broadcast(group, status == H5READER_OK ? *bytes : discarded, shared));
    return status;
}

/* One from each node, then one from each node's next socket, and so on. Ties go by rank. */
static h5reader_status make_spread(rank_group *group, const machine_place *place) {
    int turn = place->own.rank_in_domain * place->own.domains_in_node + place->own.domain;
    MPI_Comm comm = MPI_COMM_NULL;
    TRY(mpi_status(MPI_Comm_split(group->comm, 0, turn, &comm), "MPI_Comm_split"));
    return adopt(comm, group, &group->spread);
}

h5reader_status group_spread(rank_group *group, rank_group **spread, int *node_count) {
    if (group->node_count == 0) {
        machine_place place = {0};
        TRY(group_agree(group, machine_locate(group->comm, &place), 0));
        if (place.node_count > 1 || place.domain_kind != NULL) {
            TRY(make_spread(group, &place));
        }
        group->node_count = place.node_count;
    }
    *spread = group->spread != NULL ? group->spread : group;
    *node_count = group->node_count;
    return H5READER_OK;
}
