/* Writes a synthetic SONATA circuit, shaped like a cortical one: the node population "cells" and
 * the edge population "synapses", sorted by target and then by source, with both indices. */
#ifndef CIRCUIT_H
#define CIRCUIT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t cells;
    uint64_t synapses_per_cell; /* the mean; a cell has between half and one and a half times it */
    uint64_t seed;
    uint64_t chunk_rows; /* of the synapse columns; 0: contiguous */
    unsigned gzip_level; /* 0: none. Needs chunk_rows */
} circuit_options;

/* The columns that a simulator loads for each synapse. The first two, the node ids, are uint64
 * datasets of /edges/synapses; the others are 4 bytes wide, in /edges/synapses/0. */
enum { CIRCUIT_SYNAPSE_COLUMNS = 14 };
extern const char *const circuit_synapse_columns[CIRCUIT_SYNAPSE_COLUMNS];

/* Replaces `path`. Equal options give equal values. On failure, says why on stderr. */
bool write_circuit(const char *path, const circuit_options *options);

#endif
