/* The requests that a reader with trace=true logs. */
#ifndef TESTS_SUPPORT_TRACE_H
#define TESTS_SUPPORT_TRACE_H

#include "checks.h"

enum { MOST_TRACED = 8192 };

typedef struct {
    size_t count;
    uint64_t bytes, largest;
    h5reader_range requests[MOST_TRACED]; /* in the order of their offsets */
} request_trace;

/* Ends a capture, which must hold only trace lines of this rank. Valid until the next call. */
const request_trace *capture_end_trace(void);

#endif
