/* One rank's part in a sweep: values are merged up a tree of ranks, and the result spreads down
 * again. Agreements, reductions, gathers and barriers are all sweeps.
 *
 * MPI's own collective calls must start in the same order on all ranks, which pending reads cannot
 * promise. They also use binary trees, whose every step may wait for a rank that sleeps. */
#ifndef H5READER_RANKS_SWEEP_H
#define H5READER_RANKS_SWEEP_H

#include "ranks/transport.h"

/* A wide tree has few steps. A narrow one sends a large value fewer times from each rank. */
enum { WIDE_TREE = 16, NARROW_TREE = 2, MOST_CHILDREN = 8 * (WIDE_TREE - 1) };

/* Set the members up to `context`, and zero the rest. It allocates nothing. */
typedef struct sweep {
    const transport *via;
    int tag;
    int radix;
    bool only_spreads; /* rank 0's value, with nothing sent up */
    void *value;       /* this rank's, and in the end the result */
    size_t size, room;
    /* Merges `incoming`, which has `room` too, into the value. Ranks are merged in ascending
     * order. Without this function, their values are joined end to end. */
    void (*merge)(struct sweep *s, size_t incoming_bytes);
    void *incoming;
    const void *context;

    int step; /* of those that this rank takes in turn */
    bool has_started_step, is_done;
    message_ticket tickets[MOST_CHILDREN];
} sweep;

/* Never waits. Sets `*has_moved` if something happened. */
h5reader_status sweep_advance(sweep *s, bool *has_moved);

/* How long this rank may sleep between two advances. */
double sweep_longest_sleep(const sweep *s);

#endif
