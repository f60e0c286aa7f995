/* For the files of this folder that call MPI. */
#ifndef H5READER_MPI_COMMUNICATOR_H
#define H5READER_MPI_COMMUNICATOR_H

#include "base/options.h"
#include "mpi/group.h"

#include <mpi.h>

/* It returns errors instead of aborting. */
MPI_Comm group_comm(const rank_group *group);
void group_count_call(rank_group *group);

h5reader_status mpi_status(int code, const char *call);

/* A new info object with the user's MPI-IO hints. */
h5reader_status mpi_hints(const option_set *o, MPI_Info *hints);

/* Between these, opening a file returns errors, whatever the application chose. */
MPI_Errhandler mpi_return_file_errors(void);
void mpi_restore_file_errors(MPI_Errhandler application);

#endif
