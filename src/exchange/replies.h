/* What aggregators send back: messages of records that say where their contents belong, so that a
 * rank takes them in any order and an aggregator that fails can simply stop. */
#ifndef H5READER_EXCHANGE_REPLIES_H
#define H5READER_EXCHANGE_REPLIES_H

#include "transfer/stream.h"

/* A dataset that was never written needs no file, so it is no business of the aggregators. */
static inline bool needs_aggregators(const transfer *t) {
    return t->dataset->route != ROUTE_FILL;
}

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

#define RECORD_OVERHEAD sizeof(record)

/* Message sizes, on which a batch's senders and receivers agree. Half of buffer_size holds an
 * aggregator's replies, and a quarter the message being received. */
typedef struct {
    uint64_t least, most, all;
} reply_limits;

reply_limits reply_limits_for(const local_read *reads, size_t count, uint64_t buffer_size);

/* The largest message that a reply of this estimate comes in. */
static inline uint64_t reply_message_bytes(reply_limits limits, uint64_t estimate) {
    return clamped(estimate, limits.least, limits.most);
}

/* A rank's side of the replies. Set the first two members, and zero the rest. */
typedef struct {
    const local_read *reads;
    meter *meter;
    buffer unfinished; /* elements of which some fragments have come, at most one a sender */
    buffer own_spans;
} inbox;

h5reader_status inbox_take(inbox *in, int source, unsigned char *message, size_t bytes);

/* Reads what was left to this rank, and what needs no aggregator. */
h5reader_status inbox_read_own(inbox *in, size_t read_count, consumer *c, const policy *rules);
void inbox_free(inbox *in);

#endif
