/* On a local disk `auto` has each rank read for itself, since the page cache already shares the
 * bytes. It does not share decoding, so a batch with much of that goes to `collective`. */
#ifndef H5READER_BACKENDS_SHARED_DECODING_H
#define H5READER_BACKENDS_SHARED_DECODING_H

#include "backends/handles.h"

/* Both give the same on all ranks. `backend` is the one that won the file. */
bool may_share_decoding(const file_site *site, const char *backend);
bool has_filters(const local_read *read);

/* What one rank would decode for a batch. Zero-initialised, it is nothing. */
typedef struct {
    uint64_t chunks, bytes;
} decoding_work;

void add_decoding_work(decoding_work *work, const local_read *read);
bool is_worth_sharing(decoding_work work);

#endif
