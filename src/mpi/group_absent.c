/* Without MPI no group is ever made, so every group is NULL: one rank. */
#include "mpi/group.h"
#include "mpi/mailbox.h"
#include "mpi/source.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define ABSENCE "h5reader was built without MPI"

h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence) {
    *group = NULL;
    *absence = ABSENCE;
    return (unsigned)family <= H5READER_MPI_OTHER
               ? H5READER_OK
               : FAIL(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_mpi_family", (int)family);
}

void group_close(rank_group *group) {
}

int group_rank(const rank_group *group) {
    return 0;
}

int group_size(const rank_group *group) {
    return 1;
}

uint64_t group_call_count(const rank_group *group) {
    return 0;
}

void group_count_call(rank_group *group) {
}

const transport *group_transport(const rank_group *group) {
    return NULL;
}

h5reader_status group_node(rank_group *group, rank_group **node) {
    *node = NULL;
    return H5READER_OK;
}

h5reader_mpi_family mpi_family(void) {
    return H5READER_MPI_NONE;
}

const char *mpi_version(void) {
    return NULL;
}

bool mpi_is_running(void) {
    return false;
}

bool mpi_allows_threads(void) {
    return true;
}

/* Only the collective backend calls the rest, and it is unavailable without a group. */

h5reader_status group_spread(rank_group *group, rank_group **spread, int *node_count) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status group_team(rank_group *group, rank_team *team) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status mailbox_send(mailbox *m, int rank, const void *bytes, size_t size,
                             uint64_t *ticket) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status mailbox_wait(mailbox *m, uint64_t ticket) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status mailbox_poll(mailbox *m) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status mailbox_finish(mailbox *m, rank_group *peers) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

h5reader_status mpi_source_open(storage *file, const option_set *o, storage **through) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

/* NOLINTEND(misc-unused-parameters) */
