/* Makes the requests of a work list, from any threads and roughly in order. */
#ifndef H5READER_TRANSFER_FETCHING_H
#define H5READER_TRANSFER_FETCHING_H

#include "transfer/work_list.h"

/* One stream's way to its storage. Zero the members after `is_timed`. */
typedef struct fetcher {
    work_list *list;
    const storage *own, *stand_in; /* as in a stream_setup */
    bool is_metadata;              /* so that its caller counts it */
    bool is_timed;

    uint64_t bytes; /* of all the list's requests */
    /* Nothing is announced until a request has had to wait, so cached data pays nothing. */
    atomic_bool is_cold;
    atomic_size_t announced;
    struct {
        _Atomic uint64_t count, bytes, nanoseconds;
    } times[REQUEST_CLASSES + 1];
} fetcher;

/* Between lists: the times of the requests since the last call, if it `is_timed`. */
request_times fetcher_take_times(fetcher *f);

enum { MOST_REQUESTS_A_FETCH = 32 };

/* Consecutive requests that go to their storage as one list of extents, and the items that they
 * serve. Items that need no request are a fetch with no storage. */
typedef struct fetch {
    const storage *storage;
    size_t first_request, request_count;
    h5reader_extent extents[MOST_REQUESTS_A_FETCH];
    buffer memory;

    /* The queue's. */
    size_t next_item, end_item, users;
    bool is_complete;
    const void *fetched_by;
    struct fetch *next;
} fetch;

/* Takes up to `most` requests from `first` on, and returns how many. */
size_t fetch_plan(fetch *f, const work_list *list, size_t first, size_t most);
h5reader_status fetch_run(fetch *f, fetcher *through);

/* A request that this thread makes at once, since nothing could be done meanwhile: the only one of
 * a read, or one that an item turns out to need while it is decoded. */
h5reader_status fetch_at_once(meter *m, const storage *from, h5reader_extent extent);

#endif
