/* H5Dread and H5Aread, kept from changing a value in silence as they convert it. */
#ifndef H5READER_HDF5_CONVERSION_H
#define H5READER_HDF5_CONVERSION_H

#include "hdf5/stored.h"

/* Both need the lock, and give values in the source form. */
h5reader_status read_spaces(const stored_dataset *d, h5reader_hid memory, h5reader_hid file,
                            void *out);
h5reader_status read_attribute_values(const stored_dataset *d, void *out);

#endif
