/* For codes on structured grids: a map of the machine, a decomposition that follows it, and each
 * rank's block of a dataset.
 *
 * Collective calls give every rank the same status. Where MPI cannot be used, they act as for one
 * rank and give MPI_COMM_NULL for a new communicator. Without <mpi.h> they are macros that drop
 * their MPI_Comm arguments unread, so the same source line compiles. */
#ifndef H5READER_GRID_H
#define H5READER_GRID_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The machine's map ---- */

typedef struct h5reader_machine h5reader_machine;

/* A domain is a node's socket or NUMA domain. Where domains are unknown, each node counts as one.
 * Nodes, and the domains of a node, are numbered in the order of their lowest ranks.
 *
 * The library owns these descriptions, and later releases may add members at their ends. */
typedef struct {
    int rank, rank_count;
    int node_count;
    size_t level_count;             /* 0 without MPI; 1 if only the nodes are known */
    const char *const *level_names; /* "node", then "socket" or "numa" */
    const char *unknown_reason;     /* why a level is missing; NULL if none is */
} h5reader_machine_info;

typedef struct {
    int node, rank_in_node, ranks_in_node;
    int domain, domains_in_node, rank_in_domain, ranks_in_domain;
} h5reader_place;

typedef enum {
    H5READER_DISTANCE_SAME_RANK = 0,
    H5READER_DISTANCE_SAME_DOMAIN = 1, /* only where domains are known */
    H5READER_DISTANCE_SAME_NODE = 2,
    H5READER_DISTANCE_OTHER_NODE = 3
} h5reader_distance;

/* Local, and valid until the map is freed. Ranks are those of the communicator that was mapped. */
H5READER_API const h5reader_machine_info *
h5reader_describe_machine(const h5reader_machine *machine);
H5READER_API const h5reader_place *h5reader_machine_place(const h5reader_machine *machine,
                                                          int rank);
H5READER_API h5reader_status h5reader_machine_distance(const h5reader_machine *machine, int rank,
                                                       int other_rank, h5reader_distance *distance);

/* Local: a map holds no communicator. */
H5READER_API void h5reader_machine_free(h5reader_machine *machine);

/* ---- Weighted grids ---- */

/* Local. Fills the entries of `dims` that are 0 so that the product is `processes` and the sum of
 * weights[i] * dims[i] is least. For a mesh, weights[i] is 1 / extent[i]; NULL means equal weights.
 * Ties go to the least spread among the filled entries, then to the smallest largest entry, then to
 * larger entries on lower axes. A failure leaves `dims` as it was. */
H5READER_API h5reader_status h5reader_dims_create_weighted(int processes, int ndims,
                                                           const double *weights, int *dims);

/* ---- A rank's block ---- */

/* Each array has `axis_count` entries. They describe a dataset's first axes; the rest are whole. */
typedef struct {
    size_t struct_size; /* sizeof(h5reader_block) */
    size_t axis_count;
    const uint64_t *shape;
    const int *dims;             /* blocks along each axis */
    const int *coords;           /* this block's place among them */
    const uint64_t *halo;        /* cells added on both sides; NULL: none */
    const int *periods;          /* not 0: the halo wraps around, else it is clipped; NULL: all 0 */
    const uint64_t *chunk_shape; /* blocks begin at multiples of it; NULL: anywhere */
} h5reader_block;

typedef struct {
    h5reader_range owned; /* empty if there are more blocks than cells, or than chunks */
    uint64_t halo_before, halo_after;
    uint64_t size; /* of the array that a read fills: both halos and the owned cells */
} h5reader_block_axis;

/* The most times that a periodic halo may go around its axis. */
#define H5READER_MAX_HALO_LAPS 1024

/* Local. Cells, or chunks, are dealt evenly, and the first blocks take one more where some remain.
 * An empty block has no halo. `axes`, unless NULL, receives the block's extent on each axis. */
H5READER_API h5reader_selection *h5reader_select_block(const h5reader_block *block,
                                                       h5reader_block_axis *axes);

/* Local. The same cells, placed within a solver's padded array. That array is row-major, with
 * halo[i] ghost cells on both sides of the owned ones, also at a wall. A read takes the whole array
 * as its `out`, and leaves the ghost cells beyond a wall alone. Each `size` in `axes` is the padded
 * array's. */
H5READER_API h5reader_selection *h5reader_select_padded_block(const h5reader_block *block,
                                                              h5reader_block_axis *axes);

/* ---- Calls that take a communicator ----
 *
 * These three are for languages without <mpi.h>: communicators are Fortran handles, and
 * H5READER_NO_COMM stands for none. C and C++ use the calls below them. */

#define H5READER_NO_COMM INT64_MIN

H5READER_API h5reader_machine *h5reader_map_machine_from_handle(h5reader_mpi_family family,
                                                                int64_t comm);
H5READER_API h5reader_status h5reader_graph_create_machine_from_handle(h5reader_mpi_family family,
                                                                       int64_t comm,
                                                                       int64_t *graph);
H5READER_API h5reader_status h5reader_cart_create_weighted_from_handle(
    h5reader_mpi_family family, int64_t comm, int ndims, const double *weights, const int *periods,
    int *dims, int *coords, int64_t *cart);

#if H5READER_USE_MPI
static inline MPI_Comm h5reader_comm_from_handle(int64_t handle) {
    return handle == H5READER_NO_COMM ? MPI_COMM_NULL : H5READER_COMM_FROM_INT(handle);
}

/* Collective. Where each rank of `comm` runs. */
static inline h5reader_machine *h5reader_map_machine(MPI_Comm comm) {
    return h5reader_map_machine_from_handle(H5READER_COMM(comm));
}

/* Collective. The ranks of `comm`, in their order, as a distributed graph for MPI_Comm_free. Rings
 * join the ranks of a domain (weight 100), the first ranks of a node's domains (10), and the first
 * ranks of the nodes (1). Where domains are unknown, a ring of weight 10 joins a node's ranks. */
static inline h5reader_status h5reader_graph_create_machine(MPI_Comm comm, MPI_Comm *graph) {
    int64_t handle = H5READER_NO_COMM;
    h5reader_status status =
        h5reader_graph_create_machine_from_handle(H5READER_COMM(comm), graph ? &handle : NULL);
    if (graph) {
        *graph = h5reader_comm_from_handle(handle);
    }
    return status;
}

/* Collective. Factors the nodes, then a node's domains, then a domain's ranks, each as
 * h5reader_dims_create_weighted would, and reorders the ranks so that each node holds one box.
 * Entries of `dims` other than 0 are kept. `coords` receives this rank's, and `cart` a Cartesian
 * communicator for MPI_Comm_free. `weights`, `periods`, `coords` and `cart` may be NULL. */
static inline h5reader_status h5reader_cart_create_weighted(MPI_Comm comm, int ndims,
                                                            const double *weights,
                                                            const int *periods, int *dims,
                                                            int *coords, MPI_Comm *cart) {
    int64_t handle = H5READER_NO_COMM;
    h5reader_status status = h5reader_cart_create_weighted_from_handle(
        H5READER_COMM(comm), ndims, weights, periods, dims, coords, cart ? &handle : NULL);
    if (cart) {
        *cart = h5reader_comm_from_handle(handle);
    }
    return status;
}
#else
#define h5reader_map_machine(comm) h5reader_map_machine_from_handle(H5READER_COMM(comm))
#define h5reader_graph_create_machine(comm, graph) \
    h5reader_graph_create_machine_from_handle(H5READER_COMM(comm), NULL)
#define h5reader_cart_create_weighted(comm, ndims, weights, periods, dims, coords, cart)          \
    h5reader_cart_create_weighted_from_handle(H5READER_COMM(comm), ndims, weights, periods, dims, \
                                              coords, NULL)
#endif

#ifdef __cplusplus
}
#endif

#endif
