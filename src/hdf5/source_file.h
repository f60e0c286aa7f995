/* Finds and opens the file that a virtual dataset names as a source. */
#ifndef H5READER_HDF5_SOURCE_FILE_H
#define H5READER_HDF5_SOURCE_FILE_H

#include "hdf5/dataset.h"

/* Needs the lock. With `searches`, it looks in the places and the order that HDF5 does; else `name`
 * is the path. Fails with H5READER_ERROR_NOT_FOUND only if there is no such file in any of them. */
h5reader_status source_file_open(const stored_dataset *d, const char *name, bool searches,
                                 hdf5_file *file);

#endif
