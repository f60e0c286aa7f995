/* Two-phase reading with every rank in this process, for the planner. Each rank runs the state
 * machine of a real job, over a transport that hands their messages to each other. */
#ifndef H5READER_EXCHANGE_PLAYED_JOB_H
#define H5READER_EXCHANGE_PLAYED_JOB_H

#include "exchange/two_phase.h"

typedef struct {
    placed_read *reads; /* with their first two members set */
    size_t read_count;
    meter meter;
    /* Results. */
    uint64_t messages_received; /* orders and replies, from other ranks */
    uint64_t held_bytes;        /* buffers and plans, at the most */
} played_rank;

/* `plan` has its job and its two flags. The ranks fill one node after another. Without a queue in
 * `streams`, nothing is read. */
h5reader_status play_two_phase(batch_plan plan, played_rank *ranks, const hdf5_file *file,
                               stream_setup streams);

#endif
