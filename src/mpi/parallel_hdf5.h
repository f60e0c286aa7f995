/* A second handle on the file, through parallel HDF5's MPI-IO driver. Each call takes the lock. */
#ifndef H5READER_MPI_PARALLEL_HDF5_H
#define H5READER_MPI_PARALLEL_HDF5_H

#include "base/options.h"
#include "hdf5/dataset.h"
#include "mpi/group.h"

typedef struct {
    rank_group *group;
    h5reader_hid id;
    unsigned generation;
    bool collective_metadata;
    bool is_threaded;       /* some rank's MPI allows several threads at once */
    bool misreads_overlaps; /* in a collective transfer, between ranks */
} parallel_file;

/* Collective, with one status on all ranks. Where parallel HDF5 must not be used, it opens nothing,
 * and `*hazard` says why on all. */
h5reader_status parallel_open(parallel_file *f, rank_group *group, storage *file,
                              const option_set *o, const char **hazard);

/* Collective, and harmless after MPI_Finalize. */
void parallel_close(parallel_file *f);

/* Collective. Put these around collective transfers. HDF5's lock is held while a rank waits in one,
 * so two threads that entered in different orders on different ranks would wait for ever. */
h5reader_status parallel_take_turn(const parallel_file *f);
void parallel_end_turn(const parallel_file *f);

/* Opening is collective. */
h5reader_status parallel_open_dataset(const parallel_file *f, const char *name, h5reader_hid *id);
void parallel_close_dataset(const parallel_file *f, h5reader_hid id);

/* One H5Dread. `space` comes from hdf5/spaces.h and selects `count` elements, perhaps none. */
typedef struct {
    h5reader_hid dataset, memory_type, space;
    uint64_t count;
    void *out;
} parallel_read;

/* `*collective` asks for a collective transfer, and tells whether HDF5 made one. */
h5reader_status parallel_transfer(const parallel_file *f, const parallel_read *read,
                                  bool *collective);

#endif
