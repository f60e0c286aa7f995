/* A consumer that counts what the executor would do, and reads no data. Sinks are told which
 * positions they would get. */
#ifndef H5READER_TRANSFER_DRY_RUN_H
#define H5READER_TRANSFER_DRY_RUN_H

#include "transfer/stream.h"

typedef struct {
    consumer base;
    work_list list;
    void (*on_request)(void *context, uint64_t offset, uint64_t bytes); /* or NULL */
    void *context;
} dry_run;

/* It needs a meter before its first stream, and work_list_free after its last. */
void dry_run_start(dry_run *run, void (*on_request)(void *, uint64_t, uint64_t), void *context);

#endif
