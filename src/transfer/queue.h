/* The queue through which a reader's bytes come. A work list's requests are submitted to it, and
 * each completed request has its items decoded and delivered. The reader's threads share that work
 * with the thread that called the library, or do it while that thread is away. */
#ifndef H5READER_TRANSFER_QUEUE_H
#define H5READER_TRANSFER_QUEUE_H

#include "transfer/fetching.h"

typedef struct request_queue request_queue;

/* Readers may share one. It holds their threads, their buffers and their cache. */
h5reader_status queue_create(uint64_t buffer_size, uint64_t cache_size, request_queue **created);
request_queue *queue_retain(request_queue *q);
void queue_release(request_queue *q);

/* NULL if it has no room at all. */
chunk_cache *queue_cache(request_queue *q);

/* The work lists of one stream, one after another. */
typedef struct submission {
    request_queue *queue;
    fetcher *fetcher; /* and its list */

    /* Gives the list its next requests, once it has run. It leaves none after the last, or if it
     * sets the list's `awaits_caller`. */
    h5reader_status (*refill)(struct submission *self, bool is_caller);

    bool in_background;

    uint64_t buffer_bytes; /* the most that running it holds */

    /* The rest is the queue's, and starts zeroed. */
    lru_link link;
    bool is_linked, is_refilling, awaits_caller, is_done, is_waited_for;
    unsigned generation;
    size_t next_request, request_count, requests_a_fetch;
    size_t helpers, most_helpers, most_threads;
    size_t in_flight, decoding, most_decoding;
    struct fetch *fetches;
    struct item_run *held_for_caller;
    failure *failure; /* room for the first, whose status starts as OK */
} submission;

/* Each is for one thread at a time, which is then "the caller". With `fills_list`, the first list
 * is made here, and not by one of the queue's threads. */
void queue_submit(submission *s, bool fills_list);

/* Does what cannot be left to the queue's threads, and tells whether all is over. */
bool queue_progress(submission *s);

/* Runs it to its end, or with a failure as `status` only waits for the threads to leave it. */
h5reader_status queue_finish(submission *s, h5reader_status status);

/* In the child of a fork, whether a thread that is gone was working on it. Nothing that it leads to
 * can then be freed. */
bool submission_is_torn(const submission *s);

/* Takes up to `wanted` from the bytes that the work lists of started reads may hold in all. */
uint64_t queue_take_list_bytes(request_queue *q, uint64_t wanted);
void queue_return_list_bytes(request_queue *q, uint64_t taken);

#endif
