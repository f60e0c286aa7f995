/* Where this rank sits in the machine. The public map starts here. */
#ifndef H5READER_MPI_MACHINE_H
#define H5READER_MPI_MACHINE_H

#include <h5reader/grid.h>
#include <mpi.h>

typedef struct {
    h5reader_place own; /* one domain a node when domain_kind is NULL */
    int node_count;
    const char *domain_kind; /* "socket", "numa", or NULL if unknown; the same on all ranks */
} machine_place;

/* Collective. `node` has the ranks of `comm` that share this one's memory. Allocates nothing. */
h5reader_status machine_locate(MPI_Comm comm, MPI_Comm node, machine_place *place);

#endif
