/* Takes the elements of a source, and gives them to the sink of the dataset that maps it: at that
 * sink's positions, and in that dataset's type. */
#ifndef H5READER_TRANSFER_SOURCE_SINK_H
#define H5READER_TRANSFER_SOURCE_SINK_H

#include "decode/gather.h"
#include "hdf5/mapped.h"

typedef struct {
    sink base;
    sink *outer;
    const region *placement; /* as in a projection */
    const value_type *from, *to;
    source_conversion conversion;
} source_sink;

/* `source` is NULL for the fill value. It counts what it takes for itself alone: once all is in,
 * add that to the outer sink's count. */
void source_sink_start(source_sink *s, sink *outer, const region *placement,
                       const open_source *source, const value_type *to);

#endif
