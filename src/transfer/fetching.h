/* Makes the requests of a work list, from any threads and roughly in order. */
#ifndef H5READER_TRANSFER_FETCHING_H
#define H5READER_TRANSFER_FETCHING_H

#include "transfer/work_list.h"

/* Called before each request, on the thread that makes it: the calling one, if the policy has one
 * request in flight. It may replace `*source` by another that holds the same bytes. */
typedef h5reader_status (*request_hook)(void *context, storage **source);

typedef struct {
    const work_list *list;
    uint64_t bytes;              /* of all the list's requests */
    request_hook before_request; /* or NULL */
    void *context;
    /* Nothing is announced until a request has had to wait, so cached data pays nothing. */
    atomic_bool is_cold;
    atomic_size_t announced;
    bool is_timed;
    struct {
        _Atomic uint64_t count, bytes, nanoseconds;
    } times[REQUEST_CLASSES + 1];
} fetcher;

/* It remembers from the lists before whether the data was cold. */
void fetcher_start(fetcher *f, const work_list *list);

/* The caller counts it in the statistics. */
h5reader_status fetch_request(fetcher *f, size_t index, void *out);

/* Between lists: the times of the requests since the last call, if it `is_timed`. */
request_times fetcher_take_times(fetcher *f);

#endif
