/* Projections of a mapped dataset's read that are resolved together. Those of one source are the
 * clients of one transfer, so that mappings which share a chunk or a block share its request. */
#ifndef H5READER_TRANSFER_SOURCE_BATCH_H
#define H5READER_TRANSFER_SOURCE_BATCH_H

#include "hdf5/mapped.h"
#include "plan/projection.h"
#include "transfer/work_list.h"

/* A batch is a resolver. Its kind's `resume` may be called once nothing more is to be added, and it
 * holds its sources open until it is freed. */
h5reader_status source_batch_create(const transfer *mapped, resolver **created);

/* Takes over the projection, and one acquisition of the source, after a failure too. The source is
 * NULL for the fill value. */
h5reader_status source_batch_add(resolver *batch, open_source *source, size_t client,
                                 projection *p);

/* Whether it holds as much memory, or as many sources, as a read may. */
bool source_batch_is_full(const resolver *batch);

#endif
