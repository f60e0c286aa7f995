/* Without MPI no group is ever made, so every group is NULL: one rank. */
#include "mpi/group.h"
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

/* Only the collective backend calls this, and it is unavailable without a group. */

h5reader_status mpi_source_open(storage *file, const option_set *o, storage **through) {
    return FAIL(H5READER_ERROR_UNSUPPORTED, ABSENCE);
}

/* NOLINTEND(misc-unused-parameters) */
