/* Chooses the type in which a stored type is held in memory. Needs the lock. */
#ifndef H5READER_HDF5_NATIVE_TYPE_H
#define H5READER_HDF5_NATIVE_TYPE_H

#include "hdf5/library.h"

/* Like H5Tget_native_type, which chooses a float by its size alone. Here every float, however
 * deeply nested, gets one that holds its range and its precision, a new object reference
 * becomes an address, and a time stays as it is. Negative on failure. */
h5reader_hid native_type_of(h5reader_hid stored);

/* Whether a float has the bit layout of IEEE binary16, 32 or 64, or of long double. */
bool is_ordinary_float(h5reader_hid type);

/* Whether it has the layout of the first half of a binary32. */
bool is_bfloat16(h5reader_hid type);

size_t exponent_bits_of(h5reader_hid float_type);

/* HDF5 2's complex numbers. */
bool is_complex(h5reader_hid type);

#endif
