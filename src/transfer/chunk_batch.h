/* The next few thousand chunks of a transfer: found, put in file order and merged into requests. */
#ifndef H5READER_TRANSFER_CHUNK_BATCH_H
#define H5READER_TRANSFER_CHUNK_BATCH_H

#include "hdf5/reading.h"
#include "transfer/requests.h"

typedef struct {
    chunk_location location; /* of an unfiltered chunk, only the wanted part */
    uint64_t first_element;  /* of that part */
    uint64_t stretch;        /* differs between chunks that have an owner's piece between them */
    const size_t *clients;
    size_t client_count;
} wanted_chunk;

/* Request i holds chunks first_chunks[i] to first_chunks[i + 1]. Chunks that were never written
 * come in empty requests. */
typedef struct {
    request_list requests;
    wanted_chunk *chunks;
    size_t *first_chunks;
    size_t count, capacity;

    chunk_location *locations;
    struct collected *collected;
    buffer clients;

    /* Over the batches so far: the part of the file they reach, and the holes read through. */
    h5reader_range reach;
    uint64_t hole_bytes;
} chunk_batch;

/* Free it after a failure too. */
h5reader_status chunk_batch_create(chunk_batch *b, const transfer *t);
void chunk_batch_free(chunk_batch *b);

/* Leaves it empty after the last chunk. */
h5reader_status chunk_batch_fill(chunk_batch *b, block_planner *planner);

/* Puts the chunk's place before this thread's last message. */
h5reader_status chunk_failure(const geometry *g, uint64_t chunk, h5reader_status status);

#endif
