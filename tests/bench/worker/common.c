#include "common.h"

#include <h5reader.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

uint64_t scaled(const settings *with, uint64_t full_size) {
    double size = (double)full_size * with->scale;
    return size < 1 ? 1 : (uint64_t)size;
}

bool is_named(const char *name, const char *wanted) {
    return strcmp(name, wanted) == 0;
}
