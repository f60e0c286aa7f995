/* MPI as a transport. */
#include "mpi/communicator.h"

#include <sched.h>
#include <string.h>
#include <time.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(message_ticket), "a request must fit a ticket");
_Static_assert(sizeof(MPI_Comm) <= sizeof(int64_t), "a communicator must fit a handle");

MPI_Comm transport_comm(const transport *t) {
    MPI_Comm comm = MPI_COMM_NULL;
    memcpy(&comm, &t->handle, sizeof(MPI_Comm));
    return comm;
}

static h5reader_status check(const transport *t) {
    (void)t;
    return mpi_check_callable();
}

static h5reader_status start_send(const transport *t, envelope to, const void *bytes,
                                  bool is_synchronous, message_ticket *started) {
    MPI_Request request = MPI_REQUEST_NULL;
    int code = (is_synchronous ? MPI_Issend : MPI_Isend)(bytes, (int)to.bytes, MPI_BYTE, to.rank,
                                                         to.tag, transport_comm(t), &request);
    memcpy(started, &request, sizeof(MPI_Request));
    return mpi_status(code, "MPI_Isend");
}

static h5reader_status start_receive(const transport *t, envelope from, void *room,
                                     message_ticket *started) {
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Irecv(room, (int)from.bytes, MPI_BYTE,
                         from.rank == ANY_RANK ? MPI_ANY_SOURCE : from.rank, from.tag,
                         transport_comm(t), &request);
    memcpy(started, &request, sizeof(MPI_Request));
    return mpi_status(code, "MPI_Irecv");
}

static h5reader_status test(const transport *t, message_ticket started, bool *is_done,
                            envelope *received) {
    (void)t;
    MPI_Request request;
    MPI_Status status;
    int done = 0;
    memcpy(&request, &started, sizeof(MPI_Request));
    TRY(mpi_status(MPI_Test(&request, &done, &status), "MPI_Test"));
    *is_done = done;
    if (done && received != NULL) {
        int bytes = 0;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        *received = (envelope){status.MPI_SOURCE, status.MPI_TAG, (size_t)bytes};
    }
    return H5READER_OK;
}

/* In MPICH 5.0 on UCX, a receive from MPI_ANY_SOURCE never completes if its message has already
 * come from another node. Open MPI gets no probes, since each looks at every rank's queue. */
#ifndef OPEN_MPI
static h5reader_status find_sender(const transport *t, envelope *from) {
    MPI_Status status;
    int has_come = 0;
    TRY(mpi_status(MPI_Iprobe(MPI_ANY_SOURCE, from->tag, transport_comm(t), &has_come, &status),
                   "MPI_Iprobe"));
    from->rank = has_come ? status.MPI_SOURCE : ANY_RANK;
    return H5READER_OK;
}
#endif

static double now(const transport *t) {
    (void)t;
    return MPI_Wtime();
}

static void pause_for(const transport *t, double seconds) {
    (void)t;
    if (seconds > 0) {
        nanosleep(&(struct timespec){0, (long)(seconds * 1e9)}, NULL);
    } else {
        sched_yield();
    }
}

static void close_transport(transport *t) {
    MPI_Comm comm = transport_comm(t);
    if (mpi_is_running()) {
        MPI_Comm_free(&comm);
    }
    mpi_count_communicator(-1);
}

static transport transport_on(MPI_Comm comm);

static h5reader_status split(const transport *t, split_kind how, int key, transport *part) {
    MPI_Comm comm = MPI_COMM_NULL;
    int code = how == SPLIT_BY_NODE ? MPI_Comm_split_type(transport_comm(t), MPI_COMM_TYPE_SHARED,
                                                          key, MPI_INFO_NULL, &comm)
                                    : MPI_Comm_split(transport_comm(t), 0, key, &comm);
    TRY(mpi_status(code, "MPI_Comm_split"));
    *part = transport_on(comm);
    return H5READER_OK;
}

static transport transport_on(MPI_Comm comm) {
    static const transport_kind kind = {.check = check,
                                        .send = start_send,
                                        .receive = start_receive,
                                        .test = test,
#ifndef OPEN_MPI
                                        .find_sender = find_sender,
#endif
                                        .now = now,
                                        .pause = pause_for,
                                        .split = split,
                                        .close = close_transport};
    transport t = {.kind = &kind};
    memcpy(&t.handle, &comm, sizeof(MPI_Comm));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &t.rank);
    MPI_Comm_size(comm, &t.size);
    mpi_count_communicator(1);
    return t;
}

h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence) {
    *group = NULL;
    MPI_Comm given = MPI_COMM_NULL;
    MPI_Comm own = MPI_COMM_NULL;
    TRY(mpi_find_communicator(family, handle, &given, absence));
    if (*absence != NULL) {
        return H5READER_OK;
    }
    TRY(mpi_status(MPI_Comm_dup(given, &own), "MPI_Comm_dup"));
    transport made = transport_on(own);
    return group_create(&made, group);
}
