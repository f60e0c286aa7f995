#include "mpi/mailbox.h"

#include "mpi/communicator.h"
#include "mpi/waiting.h"

#include <sched.h>
#include <string.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request must fit its slot");

static h5reader_status receive_waiting(mailbox *m, bool *any) {
    MPI_Comm comm = group_comm(m->group);
    for (*any = false;; *any = true) {
        int waiting = 0;
        int bytes = 0;
        MPI_Status envelope;
        TRY(mpi_status(MPI_Iprobe(MPI_ANY_SOURCE, m->tag, comm, &waiting, &envelope),
                       "MPI_Iprobe"));
        if (!waiting) {
            return H5READER_OK;
        }
        TRY(mpi_status(MPI_Recv(m->inbox, (int)m->inbox_bytes, MPI_BYTE, envelope.MPI_SOURCE,
                                m->tag, comm, &envelope),
                       "MPI_Recv"));
        MPI_Get_count(&envelope, MPI_BYTE, &bytes);
        m->receive(m->context, envelope.MPI_SOURCE, m->inbox, (size_t)bytes);
    }
}

h5reader_status mailbox_poll(mailbox *m) {
    bool any = false;
    return receive_waiting(m, &any);
}

/* A large send moves only while its sender polls, so a rank with sends in flight never sleeps. */
static h5reader_status receive_until(mailbox *m, MPI_Request *request) {
    for (idleness idle = {0};;) {
        int done = 0;
        bool any = false;
        TRY(mpi_status(MPI_Test(request, &done, MPI_STATUS_IGNORE), "MPI_Test"));
        if (done) {
            return H5READER_OK;
        }
        TRY(receive_waiting(m, &any));
        if (any) {
            idle = (idleness){0};
        } else if (m->completed < m->sent) {
            sched_yield();
        } else {
            back_off(&idle);
        }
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
        MPI_Issend(bytes, (int)size, MPI_BYTE, rank, m->tag, group_comm(m->group), &request),
        "MPI_Issend"));
    *ticket = ++m->sent;
    memcpy(slot_of(m, *ticket), &request, sizeof(MPI_Request));
    return H5READER_OK;
}

h5reader_status mailbox_finish(mailbox *m) {
    TRY(complete_up_to(m, m->sent));
    MPI_Request barrier;
    group_count_call(m->group);
    TRY(mpi_status(MPI_Ibarrier(group_comm(m->group), &barrier), "MPI_Ibarrier"));
    return receive_until(m, &barrier);
}
