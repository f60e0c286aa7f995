/* What the parts of the circuit generator share. After one failure, every call does nothing. */
#ifndef CIRCUIT_TABLE_H
#define CIRCUIT_TABLE_H

#include "circuit.h"

#include <hdf5.h>

typedef struct {
    const circuit_options *options;
    hid_t file;
    bool failed;
} circuit_writer;

/* A dataset that is written from top to bottom, a block of rows at a time. */
typedef struct {
    hid_t dataset, type;
    hsize_t width; /* 1: one axis */
    hsize_t written;
} circuit_table;

/* Only a `tunable` table takes the options' chunks and compression. */
circuit_table circuit_create_table(circuit_writer *writer, const char *group, const char *name,
                                   hid_t type, hsize_t rows, hsize_t width, bool tunable);
void circuit_append(circuit_writer *writer, circuit_table *table, hsize_t rows, const void *values);
void circuit_label(circuit_writer *writer, const circuit_table *table, const char *name,
                   const char *text);
void circuit_close_table(circuit_writer *writer, const circuit_table *table);

/* For H5Tclose. */
hid_t circuit_string_type(void);
void *circuit_allocate(circuit_writer *writer, size_t count, size_t size);

/* Any value of the circuit follows from the seed, what it is (`stream`), and its place. */
static inline uint64_t circuit_random(const circuit_options *options, uint64_t stream,
                                      uint64_t place) {
    uint64_t value = (options->seed * 0xD1342543DE82EF95 + stream) * 0xD1342543DE82EF95 + place;
    for (int round = 0; round < 2; round++) {
        value = (value ^ value >> 32) * 0x9E3779B97F4A7C15;
    }
    return value ^ value >> 32;
}

/* In [0, 1). */
static inline double circuit_fraction(uint64_t random) {
    return (double)(random >> 40) / (1 << 24);
}

void circuit_write_cells(circuit_writer *writer);
void circuit_write_synapses(circuit_writer *writer);

#endif
