/* What aggregators send back: messages of records that say where their contents belong, so that a
 * rank takes them in any order and an aggregator that fails can simply stop. */
#ifndef H5READER_EXCHANGE_REPLIES_H
#define H5READER_EXCHANGE_REPLIES_H

#include "exchange/batch_plan.h"
#include "exchange/route.h"

/* The first word of each message. Records follow it. */
typedef uint64_t reply_mark;
enum { REPLY_GOES_ON, REPLY_ENDS, REPLY_HAS_FAILED };

typedef enum {
    RECORD_VALUES,        /* `count` elements from `position` on */
    RECORD_FRAGMENT,      /* `count` bytes of one flattened element that holds pointers */
    RECORD_LAST_FRAGMENT, /* and its end */
    RECORD_YOURS          /* read `count` units from unit `position` on yourself */
} record_kind;

/* Its contents follow, unpadded. */
typedef struct {
    uint32_t read;
    unsigned part : 30, kind : 2;
    uint64_t position, count;
} record;

/* Message sizes at one level, on which its senders and receivers agree. */
typedef struct {
    uint64_t least, most;
    uint64_t all; /* of one server's replies */
} reply_limits;

reply_limits reply_limits_for(const batch_plan *plan, const exchange_route *way, size_t level);

/* The largest message that a reply of this estimate comes in. */
static inline uint64_t reply_message_bytes(reply_limits limits, uint64_t estimate) {
    return clamped(estimate, limits.least, limits.most);
}

/* A rank's side of the replies. Set the first three members, and zero the rest. */
typedef struct {
    const batch_plan *plan;
    const placed_read *reads;
    meter *meter;
    buffer unfinished; /* elements of which some fragments have come, at most one a sender */
    buffer own_spans;
} inbox;

h5reader_status inbox_take(inbox *in, int source, unsigned char *reply, size_t bytes);

/* Lists the transfers for what was left to this rank, and for what needs no aggregator. */
h5reader_status inbox_list_own(inbox *in, size_t read_count, buffer *transfers);
void inbox_free(inbox *in);

#endif
