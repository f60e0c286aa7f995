#include "base/memory.h"

#include "base/arithmetic.h"
#include "base/linux.h"

#include <inttypes.h>

static void *checked(void *block, uint64_t bytes) {
    if (block == NULL) {
        h5reader_fail(H5READER_ERROR_MEMORY, "out of memory for %" PRIu64 " bytes", bytes);
    }
    return block;
}

void *allocate(uint64_t count, size_t size) {
    uint64_t bytes = saturating_product(count, size);
    void *block = bytes > PTRDIFF_MAX ? NULL : malloc(bytes > 0 ? bytes : 1);
    /* Touching a fresh block page by page costs more than filling it from the page cache. */
    if (bytes >= MIB) {
        prefer_huge_pages(block, bytes);
    }
    return checked(block, bytes);
}

void *allocate_zeroed(uint64_t count, size_t size) {
    uint64_t bytes = saturating_product(count, size);
    return checked(bytes > PTRDIFF_MAX ? NULL : calloc(bytes > 0 ? bytes : 1, 1), bytes);
}

char *copy_text(const char *text, size_t length) {
    char *copy = allocate(length + 1, 1);
    if (copy != NULL) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

void *buffer_extend(buffer *b, uint64_t size) {
    uint64_t needed = saturating_sum(b->size, size);
    if (needed > b->capacity || b->data == NULL) {
        uint64_t capacity = larger(larger(needed, 256), b->capacity + b->capacity / 2);
        void *grown = capacity > PTRDIFF_MAX ? NULL : realloc(b->data, capacity);
        if (checked(grown, capacity) == NULL) {
            return NULL;
        }
        b->data = grown;
        b->capacity = capacity;
    }
    void *room = (unsigned char *)b->data + b->size;
    b->size = needed;
    return room;
}

h5reader_status buffer_append(buffer *b, const void *bytes, uint64_t size) {
    void *room = buffer_extend(b, size);
    if (room != NULL && size > 0) {
        memcpy(room, bytes, size);
    }
    return allocated(room);
}

void *buffer_scratch(buffer *b, uint64_t size) {
    if (size > b->capacity || b->data == NULL) {
        /* A little extra, so that slowly rising sizes do not each pay for fresh pages. */
        uint64_t capacity = saturating_sum(size, smaller(size / 16, 256 * KIB));
        buffer_free(b);
        b->data = allocate(capacity, 1);
        b->capacity = b->data != NULL ? capacity : 0;
    }
    return b->data;
}

void buffer_free(buffer *b) {
    if (b->data != NULL) {
        free(b->data);
    }
    *b = (buffer){0};
}
