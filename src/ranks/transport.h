/* How messages travel between the ranks of a job. MPI is one transport, and the planner has another
 * that keeps all ranks in one process. Every agreement and exchange is built on this table. */
#ifndef H5READER_RANKS_TRANSPORT_H
#define H5READER_RANKS_TRANSPORT_H

#include "base/error.h"

typedef struct transport transport;

/* Names a send or a receive that has started. It is tested until it is done, and never after. */
typedef uint64_t message_ticket;

enum { ANY_RANK = -1 };

typedef struct {
    int rank; /* the other one; a receive may give ANY_RANK */
    int tag;
    size_t bytes; /* below 2 GiB. For a receive, the room that there is */
} envelope;

typedef enum { SPLIT_BY_NODE, SPLIT_NOTHING } split_kind;

/* As in MPI, messages from one rank with one tag arrive in order, and a rank may send to itself. */
typedef struct {
    /* Fails unless this thread may use the transport now. */
    h5reader_status (*check)(const transport *t);

    /* These three never wait. A synchronous send is done only once a receive has matched it. */
    h5reader_status (*send)(const transport *t, envelope to, const void *bytes, bool is_synchronous,
                            message_ticket *started);
    h5reader_status (*receive)(const transport *t, envelope from, void *room,
                               message_ticket *started);
    /* `received` is NULL for a send. */
    h5reader_status (*test)(const transport *t, message_ticket started, bool *is_done,
                            envelope *received);

    /* Optional. A transport that has this takes no receive from ANY_RANK. It sets `from->rank` if a
     * message with that tag has come, and never waits. */
    h5reader_status (*find_sender)(const transport *t, envelope *from);

    /* A rank that waits calls these between its tests. A pause of 0 seconds only yields. */
    double (*now)(const transport *t);
    void (*pause)(const transport *t, double seconds);

    /* Collective, and it may wait. The new ranks are ordered by `key`, and then as before. */
    h5reader_status (*split)(const transport *t, split_kind how, int key, transport *part);
    void (*close)(transport *t);
} transport_kind;

struct transport {
    const transport_kind *kind;
    int rank, size;
    union {
        void *context;
        int64_t handle;
    };
};

#endif
