/* The MPI calls behind <h5reader/grid.h>. All are collective, need a group that is not NULL, and
 * give the same status on every rank. Communicators are Fortran handles; a new one takes the error
 * handler of `parent`, as if the application had made it. */
#ifndef H5READER_MPI_MAP_H
#define H5READER_MPI_MAP_H

#include "mpi/group.h"

#include <h5reader/grid.h>

/* Fills every rank's place. `domain_kind` becomes "socket", "numa" or NULL. */
h5reader_status map_gather(rank_group *group, h5reader_place *places, const char **domain_kind);

/* Each edge leads both ways. */
h5reader_status map_create_graph(rank_group *group, int64_t parent, int degree, const int *ranks,
                                 const int *weights, int64_t *graph);

/* This rank becomes `new_rank`. */
h5reader_status map_create_cartesian(rank_group *group, int64_t parent, int new_rank, int ndims,
                                     const int *dims, const int *periods, int64_t *cart);

#endif
