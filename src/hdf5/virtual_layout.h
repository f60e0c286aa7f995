/* Reads the mappings of a virtual dataset from its creation list. */
#ifndef H5READER_HDF5_VIRTUAL_LAYOUT_H
#define H5READER_HDF5_VIRTUAL_LAYOUT_H

#include "hdf5/library.h"
#include "plan/geometry.h"
#include "plan/mapping_table.h"

/* Finds a source's length on an axis, or NO_INDEX if the source is missing. */
typedef struct {
    h5reader_status (*length_of)(void *context, source_name name, size_t k, uint64_t *length);
    void *context;
} source_survey;

/* Needs the lock. An unlimited mapping is cut to what its source holds now, and one with %b in a
 * name becomes a mapping for each source. The shape in `g` then follows them, as it does in HDF5.
 */
h5reader_status virtual_layout_read(h5reader_hid creation, source_survey survey, geometry *g,
                                    mapping_table *table);

#endif
