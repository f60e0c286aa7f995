#include "mpi/map.h"

#include "mpi/communicator.h"
#include "mpi/machine.h"

h5reader_status map_gather(rank_group *group, h5reader_place *places, const char **domain_kind) {
    rank_group *node = NULL;
    machine_place here = {0};
    TRY(group_node(group, &node));
    TRY(group_agree(group, machine_locate(group_comm(group), group_comm(node), &here), 0));
    *domain_kind = here.domain_kind;
    int count = sizeof here.own / sizeof(int);
    int code = MPI_Allgather(&here.own, count, MPI_INT, places, count, MPI_INT, group_comm(group));
    return group_agree(group, mpi_status(code, "MPI_Allgather"), 0);
}

static h5reader_status copy_error_handler(int64_t parent, MPI_Comm made) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    int code = MPI_Comm_get_errhandler(H5READER_COMM_FROM_INT(parent), &handler);
    if (code == MPI_SUCCESS) {
        code = MPI_Comm_set_errhandler(made, handler);
        MPI_Errhandler_free(&handler);
    }
    return mpi_status(code, "MPI_Comm_set_errhandler");
}

/* Gives the application the communicator that a call with this `status` made, or frees it. */
static h5reader_status hand_over(rank_group *group, int64_t parent, h5reader_status status,
                                 MPI_Comm made, int64_t *handle) {
    status =
        group_agree(group, status == H5READER_OK ? copy_error_handler(parent, made) : status, 0);
    if (status == H5READER_OK) {
        *handle = H5READER_COMM_TO_INT(made);
    } else if (made != MPI_COMM_NULL) {
        MPI_Comm_free(&made);
    }
    return status;
}

h5reader_status map_create_graph(rank_group *group, int64_t parent, int degree, const int *ranks,
                                 const int *weights, int64_t *graph) {
    MPI_Comm made = MPI_COMM_NULL;
    int code = MPI_Dist_graph_create_adjacent(group_comm(group), degree, ranks, weights, degree,
                                              ranks, weights, MPI_INFO_NULL, 0, &made);
    return hand_over(group, parent, mpi_status(code, "MPI_Dist_graph_create_adjacent"), made,
                     graph);
}

h5reader_status map_create_cartesian(rank_group *group, int64_t parent, int new_rank, int ndims,
                                     const int *dims, const int *periods, int64_t *cart) {
    MPI_Comm reordered = MPI_COMM_NULL;
    MPI_Comm made = MPI_COMM_NULL;
    int code = MPI_Comm_split(group_comm(group), 0, new_rank, &reordered);
    h5reader_status status = group_agree(group, mpi_status(code, "MPI_Comm_split"), 0);
    if (status == H5READER_OK) {
        code = MPI_Cart_create(reordered, ndims, dims, periods, 0, &made);
        status = hand_over(group, parent, mpi_status(code, "MPI_Cart_create"), made, cart);
    }
    if (reordered != MPI_COMM_NULL) {
        MPI_Comm_free(&reordered);
    }
    return status;
}
