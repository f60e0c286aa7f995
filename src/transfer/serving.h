/* What follows a fetch: its items are decoded, and their elements go to the sinks. */
#ifndef H5READER_TRANSFER_SERVING_H
#define H5READER_TRANSFER_SERVING_H

#include "transfer/fetching.h"

/* The threads that a list is worth, and how many of them may decode at once. */
typedef struct {
    size_t workers, decoders;
} list_demand;

static inline size_t most_workers(const policy *rules) {
    return larger(rules->threads, rules->concurrent_requests);
}

/* Once the list's requests are made. Points those that read in place at their outputs. */
list_demand prepare_list(fetcher *through);

bool delivers_on_calling_thread(const work_list *list, const work_item *item);

/* Whether another thread could do nothing for it. */
static inline bool is_all_for_caller(const work_list *list, const work_item *item) {
    return item->resolver->kind->delivers_by_hdf5 ||
           (item->decoded_bytes == 0 && delivers_on_calling_thread(list, item));
}

/* Consecutive items of a fetch that one thread serves, and its memory for that. */
typedef struct item_run {
    fetch *from;
    size_t first_item, end_item;
    fetched decoded; /* from run_decode to run_deliver */
    worker_memory memory;
    uint64_t largest_decoded; /* the decoder holds about twice this */
    struct item_run *next;
} item_run;

/* Takes the fetch's next items: all, or a share if other threads are there. Where some items need
 * the calling thread it takes one, and that may be served in two steps. */
void run_plan(item_run *run, const work_list *list, fetch *from, bool is_shared);
h5reader_status run_serve(item_run *run, const work_list *list);
h5reader_status run_decode(item_run *run, const work_list *list);
h5reader_status run_deliver(item_run *run, const work_list *list);

/* Buffers that are not in use, since fresh pages can cost more than a cached read.
 * Zero-initialised, it has none. */
typedef struct {
    fetch *fetches;
    item_run *runs;
    list_memory list;
} spare_memory;

/* Both give NULL if out of memory. */
fetch *take_fetch(spare_memory *spare);
item_run *take_run(spare_memory *spare);

void spare_fetch(spare_memory *spare, fetch *f);
void spare_run(spare_memory *spare, item_run *run);

/* To a list that has no memory yet. Takes NULL too. */
void lend_list_memory(spare_memory *spare, work_list *list);

/* Takes an empty list's memory, unless that is NULL. Frees all if the buffers pass `most_bytes`. */
void keep_spare_memory(spare_memory *spare, work_list *list, uint64_t most_bytes);

#endif
