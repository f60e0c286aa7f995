/* Runs the readers of one workload in turn, checks their values, and prints their figures as JSON.
 *
 * A reader is "h5reader", "h5reader:OPTIONS", or a name that the workload knows. The first run of
 * each is observed, for its requests and memory.
 * Observing slows a read from the page cache, so there it gives the time only if no run follows. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "common.h"

#include <h5reader.h>

/* The byte that fills the output before each run. */
enum { POISON = 0xA5 };

/* One run of one reader. */
typedef struct {
    const char *reader;
    const char *options; /* NULL unless it is h5reader */
    double deadline;     /* of now_seconds */

    /* Set by the workload. */
    bool gave_up; /* at the deadline, leaving the output unfinished */
    h5reader_statistics statistics;
} trial;

typedef struct {
    const char *path;
    uint64_t units; /* what the time should be proportional to */
    void *context;
    void *out;
    size_t out_bytes;
    void (*open)(void *context, trial *run); /* optional, and not timed */
    void (*read)(void *context, trial *run);
    void (*close)(void *context, trial *run); /* likewise */
    bool (*is_right)(void *context);
} contest;

/* Collective. */
void run_contest(const settings *with, const contest *held);

/* OPTIONS of "h5reader:OPTIONS", "" for "h5reader", and NULL for any other reader. */
const char *options_of(const char *reader);

/* A limit only moves bytes, and gives no values. Its name starts with a plus. */
bool is_limit(const char *reader);

void keep_statistics(trial *run, const h5reader_file *file);

/* Prints `"total": {...}, "most": {...}`. */
void print_statistics(const h5reader_statistics *total, const h5reader_statistics *most);

#endif
