/* Without MPI there is never a group, so these only complete the link. */
#include "mpi/map.h"

#include <h5reader/layer.h>

static h5reader_status fail_without_mpi(void) {
    return h5reader_fail(H5READER_ERROR_UNSUPPORTED, "the library was built without MPI");
}

h5reader_status map_gather(rank_group *group, h5reader_place *places, const char **domain_kind) {
    (void)group, (void)places, (void)domain_kind;
    return fail_without_mpi();
}

h5reader_status map_create_graph(rank_group *group, int64_t parent, int degree, const int *ranks,
                                 const int *weights, int64_t *graph) {
    (void)group, (void)parent, (void)degree, (void)ranks, (void)weights, (void)graph;
    return fail_without_mpi();
}

h5reader_status map_create_cartesian(rank_group *group, int64_t parent, int new_rank, int ndims,
                                     const int *dims, const int *periods, int64_t *cart) {
    (void)group, (void)parent, (void)new_rank, (void)ndims, (void)dims, (void)periods, (void)cart;
    return fail_without_mpi();
}
