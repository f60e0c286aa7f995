/* The caller's buffer as a sink: converts each value, and places it in the caller's order. */
#ifndef H5READER_DECODE_OUTPUT_H
#define H5READER_DECODE_OUTPUT_H

#include "decode/destination.h"
#include "decode/gather.h"
#include "decode/value_type.h"

/* What is read of each stored element: all of it, or one field. */
typedef struct {
    const value_type *type;
    size_t offset;
} element_part;

typedef struct {
    sink base;
    const geometry *dataset;
    const h5reader_selection *selection; /* without its placement */
    element_part part;
    h5reader_type target;
    const converter *converter; /* or NULL */
    destination to;
    size_t target_bytes;
    uint64_t size;         /* in the caller's order */
    bool pointers;         /* the values own memory */
    size_t reordered_axes; /* up to the last whose order is not canonical */
    uint64_t inner;        /* elements under one index of the last of those */
} output;

/* Checks the bounds, the type and the buffer. A zeroed or failed output may still be discarded. */
h5reader_status output_open(output *o, const geometry *dataset, element_part part,
                            const h5reader_read *read);

/* For one part of the whole's selection, whose values start at `first_place` among the whole's. */
h5reader_status output_open_part(output *o, const output *whole, const h5reader_selection *part,
                                 uint64_t first_place);

/* Before the first value comes: sets the pointers to NULL, so that they can always be freed. */
void output_clear(const output *o);

/* Once every canonical element is in: copies those that the caller named more than once. */
h5reader_status output_fill_repeats(const output *o);

/* After a failure: frees what the values own. */
void output_discard(const output *o);

#endif
