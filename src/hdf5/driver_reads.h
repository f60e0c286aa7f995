/* How one of HDF5's reads is answered: from rank 0's journal, from the page cache, or from storage.
 */
#ifndef H5READER_HDF5_DRIVER_READS_H
#define H5READER_HDF5_DRIVER_READS_H

#include "hdf5/page_cache.h"
#include "hdf5/scope.h"

/* Reads as the current scope says, and counts the request. `cache` may be NULL. */
h5reader_status driver_read(const storage *file, page_cache *cache, bool is_data,
                            h5reader_extent extent);

/* The same for metadata that the library reads for itself. It needs no scope, so any thread may. */
h5reader_status read_metadata(const storage *file, meter *m, h5reader_extent extent);

#endif
