/* A stream reads some transfers. It resolves them into one work list after another, and submits
 * each to the reader's queue. Without a queue it is a dry run, which only counts. */
#ifndef H5READER_TRANSFER_STREAM_H
#define H5READER_TRANSFER_STREAM_H

#include "transfer/queue.h"

/* Only `meter` and `rules` are needed. */
typedef struct {
    request_queue *queue;
    meter *meter;
    const policy *rules; /* copied */
    bool in_background;  /* threads do the work while the caller is away */

    /* Requests for `own` go to `stand_in`. With one request in flight, and not in the background,
     * each is made on the calling thread. */
    storage *own, *stand_in;

    /* Called on the calling thread: before each of its tasks, between the clients of an item, and
     * while it waits. Clearing `*may_deliver` puts off what goes to sinks that need that thread. */
    h5reader_status (*progress)(void *context, bool *may_deliver);

    /* Gives the policy for the next list, from the times of the last one's requests. Any thread may
     * call it. The first lists are then short, so that a wrong guess costs little. */
    policy (*tune)(void *context, const request_times *recent);

    void (*on_request)(void *context, uint64_t offset, uint64_t bytes); /* of a dry run */
    void *context;

    request_times *times; /* stream_finish adds those of the requests */
    uint64_t *held_bytes; /* a dry run raises it to what its requests need at once */
} stream_setup;

typedef struct stream stream;

/* The transfers, which may have no clients, must last until stream_finish. A dry run is done when
 * this returns. In it, sinks are told which positions they would get. */
h5reader_status stream_start(const stream_setup *setup, const transfer *transfers, size_t count,
                             stream **started);

/* Whether it is done, or has failed. In the background, this does only what needs the calling
 * thread. It never waits for another thread. */
bool stream_progress(stream *s);

/* Works and waits until it is done, and frees it. With a failure as `so_far` it stops at once. `s`
 * may be NULL. */
h5reader_status stream_finish(stream *s, h5reader_status so_far);

h5reader_status stream_run(const stream_setup *setup, const transfer *transfers, size_t count);

#endif
