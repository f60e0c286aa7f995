/* A list of requests to the file, which threads work through roughly in order. */
#ifndef H5READER_TRANSFER_REQUESTS_H
#define H5READER_TRANSFER_REQUESTS_H

#include "transfer/transfer.h"

typedef struct {
    const transfer *transfer;
    h5reader_range *extents;
    size_t count;
    uint64_t bytes;

    /* Nothing is announced until a request has had to wait, so cached data pays nothing. */
    atomic_bool cold;
    atomic_size_t announced;
} request_list;

/* Empties it, but remembers whether the file was cold. */
void request_list_clear(request_list *list);
void request_list_add(request_list *list, h5reader_range extent);

/* As bytes copied, for run_tasks. */
uint64_t request_list_cost(const request_list *list);

h5reader_status request_list_fetch(request_list *list, size_t index, void *out);

#endif
