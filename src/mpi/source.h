/* MPI-IO as a source of bytes. The file is opened on MPI_COMM_SELF, so the other ranks never open
 * it, a failure cannot strand them, and MPI's own collective reading is never involved. */
#ifndef H5READER_MPI_SOURCE_H
#define H5READER_MPI_SOURCE_H

#include "base/options.h"
#include "storage/storage.h"

/* Local. `*through` has the bytes of `file`, and is for storage_release, also after MPI_Finalize.
 * Its first read opens the file. It reads `file` itself where MPI-IO cannot open that or is not
 * safe on it, and on a thread that MPI's thread level does not allow. */
h5reader_status mpi_source_open(storage *file, const option_set *o, storage **through);

#endif
