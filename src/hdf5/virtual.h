/* HDF5 reads fill values where a virtual dataset's source is missing, and reports success. */
#ifndef H5READER_HDF5_VIRTUAL_H
#define H5READER_HDF5_VIRTUAL_H

#include "hdf5/dataset.h"

/* Needs the lock. */
h5reader_status virtual_list_sources(stored_dataset *d, h5reader_hid creation);

/* Fails if a source that the region (NULL: all) may touch cannot be opened or lacks its values, and
 * notes the size of the sources' chunks. Does nothing for other datasets. */
h5reader_status virtual_check_sources(stored_dataset *d, const region *wanted);

#endif
