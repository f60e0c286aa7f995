/* A read-only HDF5 file driver over storage. Through it the library sees what HDF5 reads: it counts
 * requests, makes a short read an error, shares metadata between ranks, and learns where chunks
 * lie. All of these calls need the lock. */
#ifndef H5READER_HDF5_DRIVER_H
#define H5READER_HDF5_DRIVER_H

#include "hdf5/library.h"
#include "hdf5/scope.h"

/* A new file access list for this driver; negative on failure. */
h5reader_hid driver_file_access(void);

/* The same, but one list for all callers, who must neither change nor close it. */
h5reader_hid driver_plain_access(void);

/* Whether reads under this list reach the driver as HDF5's callers made them. */
bool driver_is_in_charge(h5reader_hid file_access);

/* The file that holds an object, which an external link may have led to. It must use this driver.
 */
storage *driver_storage_of(h5reader_hid object);

/* Needs a scope too. Reads bytes of that file as HDF5 reads its metadata: counted, and shared
 * between ranks. `offset` counts from the start of the file. */
h5reader_status driver_read_metadata(h5reader_hid object, uint64_t offset, uint64_t bytes,
                                     void *out);

#endif
