/* How much a transfer has to decode, as far as that shows without reading it. */
#ifndef H5READER_TRANSFER_DECODING_WORK_H
#define H5READER_TRANSFER_DECODING_WORK_H

#include "transfer/transfer.h"

/* Zero-initialised, it is nothing. */
typedef struct {
    uint64_t chunks, bytes;
} decoding_work;

/* For a mapped dataset it opens the source dataset of the first wanted element, and takes the
 * others to be like that one. */
void add_decoding_work(decoding_work *work, const transfer *t);

#endif
