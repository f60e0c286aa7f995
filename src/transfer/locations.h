/* Where chunks lie. HDF5 is asked once for each, and the reader's cache remembers the answer. */
#ifndef H5READER_TRANSFER_LOCATIONS_H
#define H5READER_TRANSFER_LOCATIONS_H

#include "hdf5/reading.h"
#include "transfer/work_list.h"

/* As locate_chunks. `visits[i]` is how often the cache has seen that one before. Of the list it
 * uses the cache and the queue, which may each be NULL. */
h5reader_status find_chunks(const work_list *list, stored_dataset *d, chunk_location *locations,
                            uint8_t *visits, size_t count);

/* Of the decoded chunk that is stored there. Two datasets of a damaged file can name the same
 * bytes, so the dataset's form is in the key. */
static inline cache_key chunk_key_at(const stored_dataset *d, uint64_t offset) {
    return (cache_key){d->storage->serial, offset,
                       d->geometry.unit_bytes * 31 + d->geometry.element_bytes};
}

/* For cache_release; NULL unless the cache has both the chunk's location and its values. */
cache_entry *find_decoded_chunk(chunk_cache *cache, const stored_dataset *d, uint64_t chunk);

#endif
