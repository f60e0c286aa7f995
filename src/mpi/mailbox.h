/* A sparse exchange: each rank sends to whom it likes, and nobody is told beforehand what to
 * expect. Sends are synchronous, so once all ranks' sends are done, so are the receives, and one
 * barrier ends it (Hoefler, Siebert and Lumsdaine's NBX). It allocates nothing, and receives while
 * it waits, so a rank that has failed can always take part. */
#ifndef H5READER_MPI_MAILBOX_H
#define H5READER_MPI_MAILBOX_H

#include "mpi/group.h"

enum { SENDS_IN_FLIGHT = 256 };

typedef struct mailbox {
    rank_group *group;
    int tag;
    void *inbox; /* holds any one message */
    size_t inbox_bytes;
    void (*receive)(void *context, int source, void *message, size_t bytes);
    void *context;
    struct mailbox *also; /* receives too whenever this one does; or NULL */

    /* These start as 0. */
    uint64_t sent, completed;
    uint64_t requests[SENDS_IN_FLIGHT]; /* room for MPI's handles */
} mailbox;

/* The bytes must stay as they are until their ticket, which is never 0, has been waited for. */
h5reader_status mailbox_send(mailbox *m, int rank, const void *bytes, size_t size,
                             uint64_t *ticket);
h5reader_status mailbox_wait(mailbox *m, uint64_t ticket);

/* Receives what has come. */
h5reader_status mailbox_poll(mailbox *m);

/* Collective over `peers`, which send only to each other. Returns when all their messages have been
 * received. */
h5reader_status mailbox_finish(mailbox *m, rank_group *peers);

#endif
