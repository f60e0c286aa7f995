/* What the C programs share. The sizes are those of the file in programs.py. */
#ifndef TESTS_PRELOAD_CHECKSUM_H
#define TESTS_PRELOAD_CHECKSUM_H

#include <stdint.h>
#include <stdio.h>

enum { SIDE = 200, ROWS = 60000 };

static inline void print_read(const char *what, int result, const void *values, size_t bytes) {
    uint32_t sum = 0;
    for (size_t i = 0; i < bytes; i++) {
        sum = sum * 31 + ((const unsigned char *)values)[i];
    }
    printf("%s %d %lu\n", what, result, (unsigned long)sum);
}

#endif
