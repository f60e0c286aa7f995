/* Living with the MPI library: which one it is, whether it runs, and which threads may call it. */
#ifndef H5READER_MPI_LIBRARY_H
#define H5READER_MPI_LIBRARY_H

#include "base/error.h"

/* Of this build; H5READER_MPI_NONE and NULL without MPI. */
h5reader_mpi_family mpi_family(void);
const char *mpi_version(void);

/* Between MPI_Init and MPI_Finalize, or while a communicator from an MPI session is in use. */
bool mpi_is_running(void);

/* False only while MPI runs at MPI_THREAD_SINGLE, which forbids any other thread. */
bool mpi_allows_threads(void);

#if H5READER_HAVE_MPI
#include <mpi.h>

/* Whether MPI_COMM_WORLD and MPI_COMM_SELF can be used. A session gives neither. */
bool mpi_has_world(void);

/* Call it with 1 for each communicator that is in use, and with -1 afterwards. */
void mpi_count_communicator(int change);

/* The application's communicator. Where MPI cannot be used, `*absence` says why. */
h5reader_status mpi_find_communicator(h5reader_mpi_family family, int64_t handle, MPI_Comm *comm,
                                      const char **absence);

/* Whether MPI's thread level lets this thread call it; and lets several do so at once. */
bool mpi_allows_this_thread(void);
bool mpi_allows_concurrent_calls(void);

/* Fails unless MPI runs and allows this thread. */
h5reader_status mpi_check_callable(void);

h5reader_status mpi_status(int code, const char *call);
#endif

#endif
