/* Finds the file that a virtual dataset names as a source, in the places and the order that HDF5
 * does. */
#ifndef H5READER_HDF5_SOURCE_FILE_H
#define H5READER_HDF5_SOURCE_FILE_H

#include "hdf5/dataset.h"

/* Needs the lock and a watch. Negative if there is none. */
h5reader_hid source_file_open(const stored_dataset *d, const char *name);

#endif
