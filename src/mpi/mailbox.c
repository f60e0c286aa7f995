#include "mpi/mailbox.h"

#include "mpi/communicator.h"
#include "ranks/waiting.h"

#include <string.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request must fit its slot");

/* The sender of a large message may be busy reading, and then the message waits too. */
static h5reader_status receive_one(mailbox *m, const MPI_Status *found) {
    int bytes = 0;
    MPI_Request request;
    MPI_Get_count(found, MPI_BYTE, &bytes);
    int code = MPI_Irecv(m->inbox, (int)m->inbox_bytes, MPI_BYTE, found->MPI_SOURCE, m->tag + 1,
                         group_comm(m->group), &request);
    TRY(mpi_status(code, "MPI_Irecv"));
    TRY(mpi_status(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait"));
    m->receive(m->context, found->MPI_SOURCE, m->inbox, (size_t)bytes);
    return H5READER_OK;
}

static h5reader_status receive_waiting(mailbox *m, bool *any) {
    for (int waiting = 1; waiting; *any |= waiting) {
        MPI_Status found;
        if (m->also != NULL) {
            TRY(receive_waiting(m->also, any));
        }
        TRY(mpi_status(
            MPI_Iprobe(MPI_ANY_SOURCE, m->tag + 1, group_comm(m->group), &waiting, &found),
            "MPI_Iprobe"));
        if (waiting) {
            TRY(receive_one(m, &found));
        }
    }
    return H5READER_OK;
}

h5reader_status mailbox_poll(mailbox *m) {
    bool any = false;
    return receive_waiting(m, &any);
}

static bool is_sending(const mailbox *m) {
    return m != NULL && (m->completed < m->sent || is_sending(m->also));
}

static h5reader_status receive_until(mailbox *m, MPI_Request *request) {
    for (idleness idle = {0};;) {
        int done = 0;
        bool any = false;
        TRY(mpi_status(MPI_Test(request, &done, MPI_STATUS_IGNORE), "MPI_Test"));
        if (done) {
            return H5READER_OK;
        }
        TRY(receive_waiting(m, &any));
        back_off(group_transport(m->group), &idle, any, is_sending(m) ? SHORT_SLEEP : LONG_SLEEP);
    }
}

static uint64_t *slot_of(mailbox *m, uint64_t ticket) {
    return &m->requests[ticket % SENDS_IN_FLIGHT];
}

h5reader_status mailbox_wait(mailbox *m, uint64_t ticket) {
    if (ticket <= m->completed) {
        return H5READER_OK;
    }
    MPI_Request request;
    memcpy(&request, slot_of(m, ticket), sizeof(MPI_Request));
    h5reader_status status = receive_until(m, &request);
    memcpy(slot_of(m, ticket), &request, sizeof(MPI_Request));
    return status;
}

static h5reader_status complete_up_to(mailbox *m, uint64_t ticket) {
    for (; m->completed < ticket; m->completed++) {
        TRY(mailbox_wait(m, m->completed + 1));
    }
    return H5READER_OK;
}

h5reader_status mailbox_send(mailbox *m, int rank, const void *bytes, size_t size,
                             uint64_t *ticket) {
    if (m->sent >= SENDS_IN_FLIGHT) {
        TRY(complete_up_to(m, m->sent + 1 - SENDS_IN_FLIGHT));
    }
    MPI_Request request;
    TRY(mpi_status(
        MPI_Issend(bytes, (int)size, MPI_BYTE, rank, m->tag + 1, group_comm(m->group), &request),
        "MPI_Issend"));
    *ticket = ++m->sent;
    memcpy(slot_of(m, *ticket), &request, sizeof(MPI_Request));
    return H5READER_OK;
}

h5reader_status mailbox_finish(mailbox *m, rank_group *peers) {
    TRY(complete_up_to(m, m->sent));
    MPI_Request barrier;
    group_count_call(peers);
    TRY(mpi_status(MPI_Ibarrier(group_comm(peers), &barrier), "MPI_Ibarrier"));
    return receive_until(m, &barrier);
}
