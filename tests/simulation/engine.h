/* An engine runs every rank as a coroutine of one thread, keeps the time, and carries messages. */
#ifndef SIMULATION_ENGINE_H
#define SIMULATION_ENGINE_H

#include <stdbool.h>
#include <stddef.h>

enum { STACK_BYTES = 1 << 19 };

/* One end of a message. Ranks are those of the whole job. */
typedef struct operation {
    enum { SEND, SYNCHRONOUS_SEND, RECEIVE } kind;
    int from, to, tag; /* a receive's `from` may be negative, for any rank, until it is done */
    size_t bytes;      /* of a receive: its room, until it is done */
    void *data;        /* NULL at both ends: the message takes its time, but no memory */
    bool is_done;
} operation;

/* All but `run` act for the rank that is running. Other ranks may run during any but `now`. */
typedef struct {
    /* Returns when no rank can go on. */
    void (*run)(int rank_count, void (*rank_main)(int rank));
    double (*now)(void);

    /* Starts a copy of `wanted` at that time, which is now or later. Free it when it is done. */
    operation *(*start)(operation wanted, double time);

    /* Sleeps until that time, and marks the operations that are done by then. */
    void (*advance)(double time);

    /* Returns once an operation has been done since the last call. */
    void (*await_operation)(void);

    /* A rank stops until another resumes it. Neither takes time. */
    void (*suspend)(void);
    void (*resume)(int rank);
} engine;

extern const engine smpi_engine, clock_engine;

/* Ends the process with a message, unless the condition holds. */
#define require(condition, ...) ((condition) ? (void)0 : stop(__VA_ARGS__))
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed, and never NULL. */
void *zeros(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
