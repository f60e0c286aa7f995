/* What the preload library and the wrapper for static links call in libh5reader. It is no public
 * interface: they are built and installed together. */
#ifndef H5READER_INTEROP_STAND_IN_H
#define H5READER_INTEROP_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The arguments of H5Dread_multi, or of H5Dread as a batch of one. */
typedef struct {
    size_t count;
    const int64_t *datasets, *memory_types, *memory_spaces, *file_spaces;
    int64_t transfer_list;
    void *const *outs;
} hdf5_reads;

typedef struct {
    /* False if the caller has to make the reads with HDF5. Collective if the transfer list is. */
    bool (*serve)(const hdf5_reads *reads);

    /* Call it after the program has closed a handle. */
    void (*notice_close)(void);

    /* Collective over MPI_COMM_WORLD. Moves every rank's tally to rank 0's. */
    void (*gather_tallies)(void);
} stand_in;

extern __attribute__((visibility("default"))) const stand_in h5reader_stand_in;

/* `h5reader run` sets this variable if it was not itself started by an MPI launcher. */
#define OUTSIDE_LAUNCHER_VARIABLE "H5READER_RUN_OUTSIDE_LAUNCHER"

#endif
