/* The HDF5 calls that a read makes. Each takes the lock itself. */
#ifndef H5READER_HDF5_READING_H
#define H5READER_HDF5_READING_H

#include "hdf5/chunk_tree.h"

/* Fills in the locations from their `chunk`, in time independent of the dataset's size. */
h5reader_status locate_chunks(stored_dataset *d, leaf_readers readers, chunk_location *locations,
                              size_t count);

/* For ROUTE_FILL: puts the fill value in `d->values`. */
h5reader_status load_fill_value(stored_dataset *d);

/* H5Dread of a span of elements, or of one chunk into a chunk's shape. After a failure too, pass
 * `out` to release_units. */
h5reader_status read_units(stored_dataset *d, h5reader_range units, void *out);
void release_units(const stored_dataset *d, h5reader_range units, void *out);

#endif
