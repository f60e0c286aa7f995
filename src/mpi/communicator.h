/* What the files of this folder may know of a group. */
#ifndef H5READER_MPI_COMMUNICATOR_H
#define H5READER_MPI_COMMUNICATOR_H

#include "mpi/group.h"
#include "mpi/machine.h"

/* It returns errors instead of aborting. */
MPI_Comm group_comm(const rank_group *group);
void group_count_call(rank_group *group);

/* Collective the first time. Where this rank sits; it belongs to `group`. */
h5reader_status group_locate(rank_group *group, const machine_place **place);

#endif
