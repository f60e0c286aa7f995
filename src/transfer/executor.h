/* The consumer that reads: it fetches a work list's requests, decodes their items and delivers the
 * elements, on as many threads as the work is worth. */
#ifndef H5READER_TRANSFER_EXECUTOR_H
#define H5READER_TRANSFER_EXECUTOR_H

#include "transfer/fetching.h"
#include "transfer/stream.h"
#include "transfer/workspace.h"

/* One batch's use of a reader's executor. */
typedef struct {
    consumer base;
    executor *owner;
    workspace *workspace;
    fetcher fetcher;
} execution;

/* Call execution_end after a failure too. */
h5reader_status execution_begin(execution *e, executor *owner, meter *m);
void execution_end(execution *e, const policy *rules);

#endif
