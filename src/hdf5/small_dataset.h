/* Reads the whole of a small dataset while it is being opened. */
#ifndef H5READER_HDF5_SMALL_DATASET_H
#define H5READER_HDF5_SMALL_DATASET_H

#include "hdf5/stored.h"

/* Needs the lock and a scope. Gives the elements in the source form, in row-major order. All bytes
 * come through HDF5, so that ranks can share them, but on ROUTE_FILE the codecs decode them. */
h5reader_status read_small_dataset(const stored_dataset *d, unsigned char *out);

/* Whether H5Dread would need a plugin for it. */
bool uses_plugin_filter(const stored_dataset *d);

#endif
