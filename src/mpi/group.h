/* A group of ranks on an application's MPI communicator. */
#ifndef H5READER_MPI_GROUP_H
#define H5READER_MPI_GROUP_H

#include "mpi/library.h"
#include "ranks/group.h"

/* Collective. Where MPI cannot be used, `*group` is NULL and `*absence` says why. */
h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence);

#endif
