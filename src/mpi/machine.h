/* Where this rank sits in the machine. Aggregator placement and the public map both start here. */
#ifndef H5READER_MPI_MACHINE_H
#define H5READER_MPI_MACHINE_H

#include <h5reader.h>
#include <mpi.h>

/* Nodes, and the domains of a node, are numbered in the order of their lowest ranks. */
typedef struct {
    int node, node_count;
    int rank_in_node, ranks_in_node;
    int domain, domains_in_node; /* one domain a node when domain_kind is NULL */
    int rank_in_domain, ranks_in_domain;
    const char *domain_kind; /* "socket", "numa", or NULL if unknown; the same on all ranks */
} machine_place;

/* Collective. Allocates nothing, and holds nothing that grows with the ranks. */
h5reader_status machine_locate(MPI_Comm comm, machine_place *place);

#endif
