/* Collective H5Dread, as a parallel HDF5 program does it. Ends the process without that library. */
#ifndef BENCH_PARALLEL_H
#define BENCH_PARALLEL_H

#include "picks.h"

/* With the MPI-IO driver, and collective metadata reads. */
hid_t open_collectively(const char *path);

/* Whole rows of like datasets, whose union is built once for all of them. */
typedef struct {
    hid_t transfer;
    hid_t space;
    hid_t memory;
} collective_rows;

collective_rows select_rows(hid_t dataset, const picks *rows);
void read_rows(hid_t dataset, const collective_rows *rows, hid_t type, void *out);
void close_rows(const collective_rows *rows);

#endif
