/* The worker's settings, and plumbing that ends the process on any failure. */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((uint64_t)1 << 10U)
#define MIB ((uint64_t)1 << 20U)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum { STORAGE_CACHED, STORAGE_COLD, STORAGE_SLOW } storage_kind;

typedef struct {
    const char *workload;
    const char *folder; /* caches the generated files */
    const char *copies; /* NULL, or a folder on other storage: the files are read from there */
    double scale;       /* multiplies the size of the data */
    storage_kind storage;
    int runs;           /* that are timed; negative: as many as a short time allows */
    double cap_seconds; /* after which a run that can be cut short is */
    bool repeats_all;   /* even the readers that have lost */
    int planned_ranks;
    char *const *readers;
    size_t reader_count;
} settings;

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process with the status that means "skipped", and prints the reason for the driver. */
_Noreturn void skip_workload(const char *reason);

void require_at(bool holds, const char *text, const char *file, int line);
#define require(condition) require_at(condition, #condition, __FILE__, __LINE__)

/* For the status of an HDF5 call; gives back an id. */
int64_t checked_at(int64_t result, const char *text, const char *file, int line);
#define checked(call) checked_at(call, #call, __FILE__, __LINE__)

/* Not cleared, and never NULL. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

uint64_t now_nanoseconds(void);
double now_seconds(void);
void sleep_until(uint64_t nanoseconds);

/* At least 1. */
uint64_t scaled(const settings *with, uint64_t full_size);

static inline uint64_t least_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

bool is_named(const char *name, const char *wanted);

/* What follows `prefix` in `text`; NULL if the text begins otherwise. */
const char *after_prefix(const char *text, const char *prefix);

size_t usable_cores(void);

/* Divides `count` items into even shares, and calls `work` for each share on a thread of its own.
 */
void share_among_threads(size_t threads, size_t count,
                         void (*work)(const void *context, size_t begin, size_t end),
                         const void *context);

#endif
