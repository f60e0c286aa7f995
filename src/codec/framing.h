/* Takes big-endian numbers and blocks from the front of stored bytes, never past their end. */
#ifndef H5READER_CODEC_FRAMING_H
#define H5READER_CODEC_FRAMING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const unsigned char *next;
    size_t left;
    bool overrun; /* something was asked for that is not there */
} frame_reader;

/* NULL after an overrun. */
static inline const unsigned char *take_bytes(frame_reader *in, uint64_t count) {
    in->overrun |= count > in->left;
    if (in->overrun) {
        return NULL;
    }
    in->next += count;
    in->left -= count;
    return in->next - count;
}

/* 0 after an overrun. */
static inline uint64_t take_number(frame_reader *in, size_t bytes) {
    const unsigned char *digits = take_bytes(in, bytes);
    uint64_t number = 0;
    for (size_t i = 0; digits != NULL && i < bytes; i++) {
        number = number << 8 | digits[i];
    }
    return number;
}

/* A block that follows its own length, of 4 bytes. NULL after an overrun. */
static inline const unsigned char *take_block(frame_reader *in, size_t *bytes) {
    *bytes = take_number(in, 4);
    return take_bytes(in, *bytes);
}

#endif
