/* A simulated rank: its clock, its counts, and the tables through which the library reaches the
 * simulated network and storage. */
#ifndef SIMULATION_RANK_H
#define SIMULATION_RANK_H

#include "engine.h"
#include "ranks/waiting.h"

#include <h5reader.h>

/* What a rank has done since the timing began. */
typedef struct {
    double requests, bytes_read, opens;
    double sent, bytes_sent, received;
} counts;

typedef struct {
    int rank;
    /* A rank's own clock runs ahead of the engine's while it works. After a wait it is behind,
     * until the library's own pauses have made up for the time that passed. */
    double clock;
    double woken_at; /* nothing has happened to it before this time */
    double polled_at;
    counts done;
    task_list tasks;
    char thread_locals[];
} rank_state;

extern rank_state *self; /* the rank that is running */
/* Of the job's ranks, the first `rank_count` run. They get their share of the storage. */
extern int rank_count, job_size;

/* Runs `rank_main` on every rank, and ends the process. */
_Noreturn void run_ranks(const engine *on, void (*rank_main)(void));

/* Lets the other ranks run up to this one's time. */
void catch_up(void);

/* No rank can act before this time any more. */
double engine_time(void);

operation *start_operation(operation wanted);
bool test_operation(const operation *o);

/* What the library does between two polls; 0 seconds is a yield. */
void pause_for(double seconds);

/* Some ranks meet outside the model, at no cost. The last to come calls `act` for all, unless that
 * is NULL. They go on together, at the latest of their times. Zero-initialised, it is ready. */
typedef struct {
    int arrived;
    int *ranks;
} meeting;

void meet(meeting *m, int size, void (*act)(void *context), void *context);

/* In transport.c. From rank 0, down a binomial tree of nodes and then of each node's ranks. It
 * takes the time of that many bytes, and moves none. */
void broadcast_placeholder(size_t bytes);

/* In storage.c. A real file's bytes, at the model's speed. From `made_up_from` on, they are not
 * read but made up: see made_up_word. */
typedef struct {
    int descriptor;
    uint64_t size, made_up_from;
} stored_file;

static inline uint32_t made_up_word(uint64_t offset) {
    return (uint32_t)(offset / 4) * 7U + 1;
}

/* `copy` tells apart files that have the same contents. */
h5reader_file *open_stored(h5reader *reader, const stored_file *file, uint64_t copy);
void empty_caches(void);

#endif
