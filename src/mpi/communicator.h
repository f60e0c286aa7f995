/* What the files of this folder may know of a group. */
#ifndef H5READER_MPI_COMMUNICATOR_H
#define H5READER_MPI_COMMUNICATOR_H

#include "mpi/group.h"

MPI_Comm transport_comm(const transport *t);

/* It returns errors instead of aborting. */
static inline MPI_Comm group_comm(const rank_group *group) {
    return transport_comm(group_transport(group));
}

#endif
