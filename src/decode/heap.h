/* Variable-length strings and sequences. In place of each, an element holds a descriptor: a length,
 * the address of a collection in HDF5's global heap, and the index of an object in that collection.
 *
 * A batch turns such elements into their source form. heap_unpack makes room for each value and
 * notes its object. heap_group orders the objects by collection, and heap_take_collection copies
 * them from one. heap_descend converts the sequences that were copied, which may name more objects.
 */
#ifndef H5READER_DECODE_HEAP_H
#define H5READER_DECODE_HEAP_H

#include "decode/value_type.h"
#include "selection/sort.h"

typedef struct {
    uint64_t base; /* the offset in the file that addresses count from */
    uint64_t file_bytes;
    size_t address_bytes, length_bytes; /* of those fields, in this file */
} heap_format;

static inline size_t descriptor_bytes(const heap_format *format) {
    return 4 + format->address_bytes + 4;
}

/* Zero-initialised but for the format, it is empty. */
typedef struct {
    heap_format format;
    uint64_t held_bytes; /* that the values point to */

    buffer objects;   /* that are still to be copied */
    buffer runs;      /* `keyed`: an address, and the first of consecutive objects that lie there */
    buffer sequences; /* that need converting once they are copied */
    buffer blocks;    /* of memory for the values */
    unsigned char *room;
    size_t room_bytes;
} heap_batch;

/* `t` has the sizes and offsets of the file. `to` must start zeroed; what it then points to belongs
 * to the batch. */
h5reader_status heap_unpack(heap_batch *b, const value_type *t, const unsigned char *from,
                            unsigned char *to);

/* A collection is named by the first of its runs, in [0, heap_run_count). */
h5reader_status heap_group(heap_batch *b);

static inline size_t heap_run_count(const heap_batch *b) {
    return b->runs.size / sizeof(keyed);
}

/* Where the collection probably lies: only its own header has its size. Gives the next one. */
size_t heap_guess_extent(const heap_batch *b, size_t collection, h5reader_range *extent);

/* The start of a collection, and a way to get the rest. */
typedef struct {
    const unsigned char *start;
    size_t start_bytes; /* may be 0 */
    h5reader_status (*read)(const void *context, uint64_t offset, uint64_t bytes, void *out);
    const void *context;
} collection_source;

/* Checks the collection, and copies the wanted objects. Threads may take different ones at once. */
h5reader_status heap_take_collection(const heap_batch *b, size_t collection,
                                     const collection_source *source);

/* After every collection has been taken. If it leaves no runs, the values are complete. */
h5reader_status heap_descend(heap_batch *b);

/* Both free what the values point to. */
void heap_clear(heap_batch *b);
void heap_free(heap_batch *b);

#endif
