/* Allocation that reports its failure. Everything here is released with free(). */
#ifndef H5READER_BASE_MEMORY_H
#define H5READER_BASE_MEMORY_H

#include "base/error.h"

#include <stdlib.h>

/* NULL means failure, even for a count of 0. */
void *allocate(uint64_t count, size_t size);
void *allocate_zeroed(uint64_t count, size_t size);
char *copy_text(const char *text, size_t length);

static inline h5reader_status allocated(const void *pointer) {
    return pointer != NULL ? H5READER_OK : H5READER_ERROR_MEMORY;
}

/* Growing bytes, or a growing array of one type. Zero-initialised, it is empty. */
typedef struct {
    void *data;
    size_t size, capacity;
} buffer;

/* Room for `size` more bytes at the end, or NULL. Earlier pointers into it go stale. */
void *buffer_extend(buffer *b, uint64_t size);
h5reader_status buffer_append(buffer *b, const void *bytes, uint64_t size);

/* At least `size` bytes of scratch space, or NULL. The contents are lost. */
void *buffer_scratch(buffer *b, uint64_t size);
void buffer_free(buffer *b);

#endif
