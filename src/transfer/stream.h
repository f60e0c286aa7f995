/* Resolves the transfers of a batch into work lists, and hands each list to a consumer. The
 * executor is the consumer that reads, and a dry run is one that only counts. */
#ifndef H5READER_TRANSFER_STREAM_H
#define H5READER_TRANSFER_STREAM_H

#include "transfer/work_list.h"

/* The first member of each kind's own struct. */
typedef struct consumer {
    h5reader_status (*consume)(struct consumer *self, work_list *list);
    work_list *list; /* whose memory the streams use */
    meter *meter;
    chunk_cache *cache;              /* or NULL */
    pool **threads;                  /* or NULL */
    bool codecs_may_fetch;           /* it reads, and small requests are cheap */
    uint64_t most_items, most_bytes; /* in its next list, if it wants a short one; else 0 */
    uint64_t held_bytes;             /* the most that its requests have needed at once */
} consumer;

/* Transfers may have no clients. */
h5reader_status stream_transfers(consumer *c, const policy *rules, const transfer *transfers,
                                 size_t count);

/* The same, for the transfers of this process's own reads. */
h5reader_status stream_reads(consumer *c, const policy *rules, const local_read *reads,
                             size_t count);

/* How many of the reads, from the first on, are contiguous columns that fill the same records. */
size_t columns_in_step(const local_read *reads, size_t count);

/* For such columns. Makes the same requests in the order of their rows, so that a client gets the
 * members of its records together. */
enum { MOST_IN_STEP = 16 };
h5reader_status stream_in_step(consumer *c, const policy *rules, const transfer *columns,
                               size_t count);

#endif
