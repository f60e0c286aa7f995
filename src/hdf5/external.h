/* HDF5 reads zeros past the end of an external storage file, and reports success. */
#ifndef H5READER_HDF5_EXTERNAL_H
#define H5READER_HDF5_EXTERNAL_H

#include "hdf5/stored.h"

/* Needs the lock. Fails if the files do not hold these elements. Does nothing for other layouts. */
h5reader_status external_check_holds(const stored_dataset *d, h5reader_range elements);

#endif
