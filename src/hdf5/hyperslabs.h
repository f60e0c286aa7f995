/* What an HDF5 dataspace selects, as plain data. */
#ifndef H5READER_HDF5_HYPERSLABS_H
#define H5READER_HDF5_HYPERSLABS_H

#include "plan/axis_builder.h"

#include <h5reader/backend.h>

#define UNLIMITED_STRIDE UINT64_MAX

/* The dataspace's offset has been added to every index. */
typedef struct {
    enum { TAKES_ALL, TAKES_NONE, TAKES_STRIDES, TAKES_BOXES, TAKES_POINTS } kind;
    size_t axis_count; /* 0 for all and none */

    /* In a virtual dataset's mapping, one `length` or `count` may be UNLIMITED_STRIDE. */
    stride strides[H5READER_MAX_AXES];

    /* A box is `axis_count` h5reader_ranges. Boxes are disjoint, and sorted by each axis in turn.
     * A point is `axis_count` uint64_t, and points are in the order in which they were selected. */
    buffer list;
} space_listing;

/* Both need the HDF5 lock. Free `listing->list` afterwards, after a failure too. */

/* For a space that HDF5 has read from a file. */
h5reader_status list_space(h5reader_hid space, space_listing *listing);

/* For one that a program has built by any operations. It takes a few microseconds longer. */
h5reader_status list_built_space(h5reader_hid space, space_listing *listing);

#endif
