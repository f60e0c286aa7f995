/* The simulated machine. Times are seconds, and rates are bytes a second. docs/performance.md
 * states these figures too. */
#ifndef SIMULATION_MODEL_H
#define SIMULATION_MODEL_H

enum { RANKS_A_NODE = 64 };

/* Each node has one link each way, to a switch that is never full. */
#define LINK_LATENCY 2e-6
#define LINK_RATE 12.5e9
#define IN_NODE_LATENCY 4e-7
#define IN_NODE_RATE 1e11

/* A shorter message leaves at once. A longer one waits until its receive is posted. */
enum { EAGER_BYTES = 16384 };

/* Each end of a message spends this long, and copies its bytes. No other computing takes time. */
#define MESSAGE_OVERHEAD 3e-7
#define COPY_RATE 1e10

/* To post a receive from any rank, Open MPI looks at one rank's queue after another, until it finds
 * a message. */
#define WILDCARD_SECONDS_A_RANK 1e-9

/* To make a shared window. */
#define WINDOW_SECONDS 5e-4

/* What Linux adds to every sleep. */
#define TIMER_SLACK 55e-6

/* A request takes the latency and its bytes at a stream's rate, unless the node's link or the
 * storage as a whole is full. */
#define STORAGE_LATENCY 5e-4
#define STREAM_RATE 1e9
#define STORAGE_RATE 1e11
#define STORAGE_REQUESTS_A_SECOND 1e6

/* The node that a rank runs on. */
static inline int host_of(int rank) {
    return rank / RANKS_A_NODE;
}

#endif
