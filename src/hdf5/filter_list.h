/* The filters of a chunked dataset. Both calls need the lock. */
#ifndef H5READER_HDF5_FILTER_LIST_H
#define H5READER_HDF5_FILTER_LIST_H

#include "hdf5/stored.h"

/* Names the filters, and finds their codecs. Clears `*has_codecs` if one has none. */
h5reader_status describe_filters(stored_dataset *d, h5reader_hid creation, bool *has_codecs);

/* Fails with why HDF5's last call could not read it, such as a missing filter. */
h5reader_status stored_read_failure(const stored_dataset *d);

#endif
