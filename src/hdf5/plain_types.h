/* The ten number types in this machine's byte order, which most datasets and attributes have. All
 * of those share one constant value_type, so describing them allocates nothing. */
#ifndef H5READER_HDF5_PLAIN_TYPES_H
#define H5READER_HDF5_PLAIN_TYPES_H

#include "decode/value_type.h"
#include "hdf5/library.h"

/* `type` is a number type. The result must be neither changed nor freed. */
value_type *plain_type(h5reader_type type);

/* Takes NULL too. */
bool is_plain_type(const value_type *t);

/* Needs the lock. NULL for any other HDF5 type. Else sets `*native` to its equal among HDF5's
 * predefined types, which must not be closed. */
value_type *find_plain_type(h5reader_hid stored, h5reader_hid *native);

#endif
