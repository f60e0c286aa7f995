/* An aggregator's MPI_File. It is opened on MPI_COMM_SELF, so the other ranks never open it, a
 * failure cannot strand them, and MPI's own collective reading is never involved. */
#ifndef H5READER_MPI_MPI_FILE_H
#define H5READER_MPI_MPI_FILE_H

#include "base/options.h"
#include "storage/storage.h"

typedef struct mpi_file mpi_file;

h5reader_status mpi_file_open(const storage *file, const option_set *o, mpi_file **opened);

/* Reads all of it, or fails. */
h5reader_status mpi_file_read(mpi_file *f, uint64_t offset, uint64_t bytes, void *out);

/* Harmless after MPI_Finalize. */
void mpi_file_close(mpi_file *f);

#endif
