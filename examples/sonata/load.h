/* One rank's part of a circuit, in a simulator's own records. */
#ifndef LOAD_H
#define LOAD_H

#include <h5reader/circuit.h>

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

/* What to load: an edge population, and the cells that its edges end at. */
typedef struct {
    h5reader_population *edges;
    h5reader_population *nodes; /* NULL if they are not to be had */
    h5reader_selection *cells;  /* NULL: all of them */
} circuit_input;

/* Collective. From an HDF5 file, or from a config and perhaps one of its node sets. */
circuit_input open_from_file(h5reader *reader, const char *path, const char *population);
circuit_input open_from_config(h5reader *reader, const char *path, const char *population,
                               const char *node_set);
void close_input(circuit_input *input);

/* Collective. Loads this rank's cells, and their afferent synapses. */
circuit_part load_part(h5reader *reader, const circuit_input *input);
void free_part(circuit_part *part);

#endif
