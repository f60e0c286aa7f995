/* A program may read a file that it has open for writing. What it wrote last may then still be in
 * HDF5's caches, and HDF5 cannot be asked whether it is. Flushing would change the file. */
#ifndef H5READER_HDF5_OWN_WRITER_H
#define H5READER_HDF5_OWN_WRITER_H

#include "hdf5/file.h"

/* If the program writes the file of `s` through this HDF5, `file` is opened again on the program's
 * own handle. Its datasets are then read by H5Dread, which sees the caches. Needs the lock. */
void share_with_own_writer(hdf5_file *file, const storage *s);

#endif
