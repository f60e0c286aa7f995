/* Slice expressions: what NumPy takes between its brackets, each axis selected on its own. */
#ifndef CLI_SLICE_H
#define CLI_SLICE_H

#include "region.h"

/* Fills the axes of `selected` other than `skipped_axis`, which may be SIZE_MAX. The indices of
 * lists go in `storage`, which has room for strlen(text) of them. */
h5reader_status parse_slice(const char *text, const h5reader_dataset_info *dataset,
                            size_t skipped_axis, uint64_t *storage, region *selected);

#endif
