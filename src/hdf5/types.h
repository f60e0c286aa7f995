/* Translates an HDF5 type. Needs the lock. */
#ifndef H5READER_HDF5_TYPES_H
#define H5READER_HDF5_TYPES_H

#include "decode/value_type.h"
#include "hdf5/library.h"

/* `*as_stored` asks for the file's own form as the source form, and is cleared where only HDF5 can
 * convert that. `*memory_type` is the source form, for H5Dread. Free both after a failure too. */
h5reader_status translate_type(h5reader_hid stored, bool *as_stored, value_type **type,
                               h5reader_hid *memory_type);

/* The type with the file's own form as its source form, but for pointers in place of descriptors.
 * NULL if it holds something that only HDF5 converts to `native`. */
h5reader_status translate_stored_type(h5reader_hid stored, h5reader_hid native, value_type **type);

/* Frees what HDF5 allocated while reading `count` values. */
void reclaim_values(h5reader_hid memory_type, uint64_t count, void *values);

#endif
