#include "common.h"

#include <errno.h>
#include <h5reader.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

enum { SKIPPED = 77 };

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("bench_worker: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    /* Exit handlers would wait for the other ranks, which mpirun ends once this one has gone. */
    _Exit(EXIT_FAILURE);
}

void skip_workload(const char *reason) {
    puts(reason);
    fflush(stdout);
    _Exit(SKIPPED);
}

void require_at(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        die("%s:%d: failed: %s\n%s", file, line, text, h5reader_error_message());
    }
}

int64_t checked_at(int64_t result, const char *text, const char *file, int line) {
    require_at(result >= 0, text, file, line);
    return result;
}

void *allocate(size_t count, size_t size) {
    void *memory = reallocarray(NULL, count > 0 ? count : 1, size);
    if (memory == NULL) {
        die("no memory for %zu items of %zu bytes", count, size);
    }
    return memory;
}

uint64_t now_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

double now_seconds(void) {
    return (double)now_nanoseconds() * 1e-9;
}

void sleep_until(uint64_t nanoseconds) {
    /* The default slack would add a tenth to each small request. */
    prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL);
    struct timespec time = {(time_t)(nanoseconds / 1000000000U), (long)(nanoseconds % 1000000000U)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) {
    }
}

uint64_t scaled(const settings *with, uint64_t full_size) {
    double size = (double)full_size * with->scale;
    return size < 1 ? 1 : (uint64_t)size;
}

bool is_named(const char *name, const char *wanted) {
    return strcmp(name, wanted) == 0;
}

const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

size_t usable_cores(void) {
    cpu_set_t cores;
    require(sched_getaffinity(0, sizeof cores, &cores) == 0);
    return (size_t)CPU_COUNT(&cores);
}

typedef struct {
    void (*work)(const void *context, size_t begin, size_t end);
    const void *context;
    size_t begin, end;
    pthread_t thread;
} share;

static void *run_share(void *argument) {
    const share *own = argument;
    own->work(own->context, own->begin, own->end);
    return NULL;
}

void share_among_threads(size_t threads, size_t count,
                         void (*work)(const void *context, size_t begin, size_t end),
                         const void *context) {
    share *shares = allocate(threads, sizeof *shares);
    for (size_t index = 0; index < threads; index++) {
        shares[index] = (share){.work = work,
                                .context = context,
                                .begin = count * index / threads,
                                .end = count * (index + 1) / threads};
        if (index + 1 < threads) {
            require(pthread_create(&shares[index].thread, NULL, run_share, &shares[index]) == 0);
        } else {
            run_share(&shares[index]);
        }
    }
    for (size_t index = 0; index + 1 < threads; index++) {
        pthread_join(shares[index].thread, NULL);
    }
    free(shares);
}
