/* One rank's part of a circuit, in a simulator's own records. */
#ifndef LOAD_H
#define LOAD_H

#include <h5reader/sonata.h>

enum { CELL_TEXTS = 4, CELL_NUMBERS = 9, SYNAPSE_NUMBERS = 14 };

typedef struct {
    char *texts[CELL_TEXTS];
    double numbers[CELL_NUMBERS];
} cell;

typedef struct {
    double numbers[SYNAPSE_NUMBERS];
} synapse;

typedef struct {
    size_t cell_count;
    cell *cells;
    uint64_t *offsets; /* cell i has the synapses from offsets[i] to offsets[i + 1] */
    synapse *synapses;
} circuit_part;

/* Collective. Loads this rank's cells, and their afferent synapses from that edge population. */
circuit_part load_part(h5reader *reader, h5reader_file *file, const char *population);
void free_part(circuit_part *part);

#endif
