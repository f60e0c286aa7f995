/* Which of a submission's tasks a thread does next. All of this needs the queue's lock. */
#ifndef H5READER_TRANSFER_SCHEDULING_H
#define H5READER_TRANSFER_SCHEDULING_H

#include "transfer/queue.h"

typedef struct {
    bool is_caller;
    bool takes_any_task; /* else only those that no other thread can do */
    bool may_deliver;
} worker;

typedef struct {
    enum { NO_TASK, REFILL, FETCH, SERVE_ITEMS, DELIVER_HELD } kind;
    fetch *from; /* for SERVE_ITEMS */
} task;

static inline bool has_ended(const submission *s) {
    return s->is_done || s->failure->status != H5READER_OK;
}

/* A thread goes on with the items that it has fetched itself, while they are in its processor's
 * cache. It takes the items of others only when it has nothing to fetch. */
task next_task(const submission *s, const worker *w);

#endif
