/* One H5Dread of a union for each dataset, on every rank. The reader "collective" does it as a
 * parallel HDF5 program does, and ends the process without that library. With the readers "union"
 * and "each", however tuned, each rank reads alone. */
#ifndef BENCH_PARALLEL_H
#define BENCH_PARALLEL_H

#include "contest.h"
#include "picks.h"

hid_t open_on_every_rank(const char *reader, const char *path);

/* Collective if the dataset's file was opened through MPI-IO. */
hid_t transfer_list_for(hid_t dataset);

/* Never for "collective", whose ranks would not all stop at the same dataset. */
bool is_overdue(const trial *run);

/* Whole rows of like datasets, whose union is built once for all of them. */
typedef struct {
    hid_t transfer;
    hid_t space;
    hid_t memory;
} selected_rows;

selected_rows select_rows(hid_t dataset, const picks *rows);
void read_rows(hid_t dataset, const selected_rows *rows, hid_t type, void *out);

/* Does nothing with rows that are all zero. */
void close_rows(const selected_rows *rows);

#endif
