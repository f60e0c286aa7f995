/* A second handle on the file, through parallel HDF5's MPI-IO driver. Each call takes the lock. */
#ifndef H5READER_MPI_PARALLEL_HDF5_H
#define H5READER_MPI_PARALLEL_HDF5_H

#include "base/options.h"
#include "hdf5/dataset.h"
#include "mpi/group.h"

typedef struct {
    h5reader_hid id;
    unsigned generation;
    bool collective_metadata;
    const char *collective_hazard; /* why collective transfers are unsafe here, or NULL */
} parallel_file;

/* Collective; so is closing, which is harmless after MPI_Finalize. */
h5reader_status parallel_open(parallel_file *f, rank_group *group, const char *path,
                              const option_set *o);
void parallel_close(parallel_file *f);

/* Collective if the metadata is. */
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
