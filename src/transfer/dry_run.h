/* What a dry run does with a work list. */
#ifndef H5READER_TRANSFER_DRY_RUN_H
#define H5READER_TRANSFER_DRY_RUN_H

#include "transfer/stream.h"

/* Counts the requests that the queue would make, and reads no data. */
h5reader_status count_list(const work_list *list, const stream_setup *setup);

#endif
