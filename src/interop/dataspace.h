/* HDF5's selections in h5reader's terms. Every call needs the HDF5 lock. */
#ifndef H5READER_INTEROP_DATASPACE_H
#define H5READER_INTEROP_DATASPACE_H

#include "base/error.h"

#include <h5reader/backend.h>

/* A selection that gives the `count` selected elements of `space` in H5Dread's order. The space has
 * `axis_count` axes, and its selection is in bounds. */
h5reader_status selection_from_space(h5reader_hid space, size_t axis_count, uint64_t count,
                                     h5reader_selection **selection);

/* Whether the `count` selected elements fill their bounding box. */
bool space_is_one_box(h5reader_hid space, uint64_t count);

/* Whether the `count` selected elements follow one another in memory, and from which element on. */
bool space_is_one_run(h5reader_hid space, uint64_t count, uint64_t *first);

#endif
