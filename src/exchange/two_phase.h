/* One rank's part in a two-phase read, as a state machine over a transport. It never waits.
 *
 * Orders climb the route level by level. Replies then flow down all levels at once, and each ends
 * with a mark. Last, the rank reads what was left to it.
 *
 * A rank that has failed still takes every step, and needs no memory for that. So it leaves nobody
 * waiting. Its failure is its own, and the ranks must agree on the outcome afterwards. */
#ifndef H5READER_EXCHANGE_TWO_PHASE_H
#define H5READER_EXCHANGE_TWO_PHASE_H

#include "exchange/batch_plan.h"
#include "exchange/route.h"
#include "transfer/stream.h"

/* The tags that an exchange uses. Exchanges that share them must run one after another on each
 * rank.
 */
enum { TWO_PHASE_TAGS = 3 + 2 * MOST_LEVELS };

/* What it points to must last until two_phase_finish. */
typedef struct {
    const transport *via; /* with its ranks numbered as in the plan's nodes */
    int first_tag;
    uint64_t *sparse_count; /* of the exchanges with those tags; two_phase_start keeps it */
    const batch_plan *plan;
    const placed_read *reads;
    size_t read_count;
    const hdf5_file *file;
    /* For what it reads. `stand_in` serves only what it reads for others, and `progress` is set. */
    stream_setup streams;
} two_phase_setup;

typedef struct two_phase two_phase;

/* NULL if out of memory. It comes first, since all ranks must know that all have one. */
two_phase *two_phase_create(void);

/* `status` is that of this rank's preparations since then. */
void two_phase_start(two_phase *t, const two_phase_setup *setup, h5reader_status status);

/* Does what can be done now, and returns whether it is done. */
bool two_phase_advance(two_phase *t, bool *has_moved);

/* Whether it is still ordering; and whether it awaits or owes replies, or is ordering. */
bool two_phase_is_ordering(const two_phase *t);
bool two_phase_is_exchanging(const two_phase *t);

/* How long the rank may sleep before the next advance. */
double two_phase_longest_sleep(const two_phase *t);

bool two_phase_has_barrier(const two_phase *t);

/* The most memory that it has needed for its buffers. */
uint64_t two_phase_held_bytes(const two_phase *t);

/* Frees it, and returns this rank's outcome. If it is not done, `status` should say why. If
 * the transport `is_alive`, the memory of messages that are still travelling is then lost. */
h5reader_status two_phase_finish(two_phase *t, h5reader_status status, bool is_alive);

#endif
