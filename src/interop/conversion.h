/* From a dataset's stored elements to a program's memory type, with H5Dread's result. */
#ifndef H5READER_INTEROP_CONVERSION_H
#define H5READER_INTEROP_CONVERSION_H

#include "base/memory.h"
#include "decode/numbers.h"
#include "interop/tally.h"

#include <h5reader/backend.h>

typedef struct {
    size_t stored_bytes, memory_bytes; /* of an element */
    bool is_copy;                      /* of the whole element */
    bool leaves_holes;                 /* in the memory element, which are not written */
    buffer moves;
} conversion;

/* Needs the HDF5 lock. SERVED if the result is sure to be HDF5's. Free `c->moves` in any case. */
outcome conversion_plan(conversion *c, h5reader_hid stored_type, h5reader_hid memory_type);

/* Fails with H5READER_ERROR_CONVERSION for an integer that HDF5 would clip. Calls no HDF5. */
h5reader_status conversion_run(const void *plan, value_run run);

#endif
