/* HDF5's selections in h5reader's terms. Both calls need the HDF5 lock. They give NULL after a
 * failure, and for a selection that is empty or out of bounds. */
#ifndef H5READER_INTEROP_DATASPACE_H
#define H5READER_INTEROP_DATASPACE_H

#include <h5reader/backend.h>

/* Gives the elements of a file space in H5Dread's order. */
h5reader_selection *selection_from_space(h5reader_hid space);

/* The same elements as `values`, placed where a memory space selects. `*first_byte` is where in the
 * buffer the read's `out` must point. It also gives NULL if the space selects an element twice. */
h5reader_selection *selection_placed_by_space(const h5reader_selection *values, h5reader_hid space,
                                              size_t element_bytes, uint64_t *first_byte);

#endif
