/* Merges what any number of clients want of a dataset into blocks to fetch, in ascending order and
 * each unit once. A process that reads for itself is the only client. */
#ifndef H5READER_PLAN_BLOCKS_H
#define H5READER_PLAN_BLOCKS_H

#include "plan/cursor.h"
#include "plan/geometry.h"
#include "plan/policy.h"

/* The size from which a piece is left to its owner. That of filtered chunks is smaller, since their
 * owner then also does the decoding, and the inflated bytes need not be sent. */
static inline uint64_t owned_from_bytes(uint64_t owner_read_size, bool is_filtered) {
    return is_filtered ? divide_up(owner_read_size, 4) : owner_read_size;
}

typedef struct {
    h5reader_range units;  /* one chunk, or a request's elements */
    bool left_to_owner;    /* a large stretch that only clients[0] wants */
    const size_t *clients; /* valid until the next block */
    size_t client_count;
} block;

typedef struct {
    const geometry *dataset;
    uint64_t gap, longest, longest_gapless, least_for_owner; /* in units */
    uint64_t block_bytes;
    bool whole_blocks;
    h5reader_range window, remaining;
    uint64_t pieces_left; /* to their owners, so far */

    h5reader_range only_block; /* of a read so small that it needs no cursor; until it is given */
    cursor *cursors;
    size_t *heap; /* of clients, by their cursors' spans */
    size_t heap_size;
    size_t *listed;
    bool *is_listed;
    size_t listed_count;
} block_planner;

/* No footprint may be empty. With `direct`, a stretch without gaps needs no buffer, so its blocks
 * may be longer. Free the planner after a failure too. */
h5reader_status block_planner_start(block_planner *p, const geometry *g, const block_limits *limits,
                                    const footprint *clients, size_t count, h5reader_range window,
                                    bool direct);
bool block_planner_next(block_planner *p, block *next);
/* The first unit that is still wanted; NO_INDEX after the last block. */
uint64_t block_planner_upcoming(const block_planner *p);
void block_planner_free(block_planner *p);

#endif
