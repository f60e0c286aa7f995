/* Where chunks lie. HDF5 is asked once for each, and the reader's cache remembers the answer. */
#ifndef H5READER_TRANSFER_LOCATIONS_H
#define H5READER_TRANSFER_LOCATIONS_H

#include "hdf5/reading.h"
#include "transfer/cache.h"

/* As locate_chunks. `visits[i]` is how often the cache has seen that one before. `cache` may be
 * NULL. */
h5reader_status find_chunks(chunk_cache *cache, stored_dataset *d, leaf_readers readers,
                            chunk_location *locations, uint8_t *visits, size_t count);

#endif
