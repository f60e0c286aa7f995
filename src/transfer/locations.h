/* Where chunks lie. HDF5 is asked once for each, and the reader's cache remembers the answer. */
#ifndef H5READER_TRANSFER_LOCATIONS_H
#define H5READER_TRANSFER_LOCATIONS_H

#include "hdf5/reading.h"
#include "transfer/work_list.h"

/* As locate_chunks. `visits[i]` is how often the cache has seen that one before. Of the list it
 * uses the cache and the queue, which may each be NULL. */
h5reader_status find_chunks(const work_list *list, stored_dataset *d, chunk_location *locations,
                            uint8_t *visits, size_t count);

#endif
