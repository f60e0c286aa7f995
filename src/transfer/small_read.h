/* In a loop over elements or rows, making a work list would take longer than the read. So two kinds
 * of transfer need none: one short run of contiguous data, and part of one chunk that is cached. */
#ifndef H5READER_TRANSFER_SMALL_READ_H
#define H5READER_TRANSFER_SMALL_READ_H

#include "transfer/stream.h"

/* Returns whether it was one of those, and has been read with `*status`. */
bool try_small_read(const stream_setup *setup, const transfer *t, h5reader_status *status);

#endif
