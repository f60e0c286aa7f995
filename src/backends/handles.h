/* A backend's view of the reads of a batch. */
#ifndef H5READER_BACKENDS_HANDLES_H
#define H5READER_BACKENDS_HANDLES_H

#include "backends/file_handle.h"
#include "transfer/parts.h"

/* Unless the selection is a product, the sink is not used and the footprint is empty. */
typedef struct {
    stored_dataset *dataset;
    const h5reader_selection *selection;
    sink *sink;
    footprint footprint;
} wanted_read;

typedef struct {
    h5reader_request base;
    wanted_read wanted;
    output output;
    part_list parts; /* of points or a union */
    bool is_padding; /* it selects nothing, and only matches another rank's request */
    local_read read; /* the product, or those parts */
    /* Set by a built-in backend that read it collectively, and by one that had to change its way.
     */
    bool was_collective;
    const char *independent_reason;
    h5reader_dataset *held_dataset; /* these two by a started batch; else NULL */
    h5reader_selection *held_selection;
} bound_request;

static inline bound_request *bound(h5reader_request *request) {
    return (bound_request *)request;
}

#endif
