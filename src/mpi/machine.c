#include "mpi/machine.h"

#include "mpi/library.h"

/* The sockets of a node with more ranks stay unknown. */
enum { MOST_RANKS_IN_NODE = 4096 };

/* One rank's view of a communicator split into parts. */
typedef struct {
    int part, part_count;
    int rank, size; /* within the part */
} division;

static h5reader_status number_parts(MPI_Comm whole, MPI_Comm part, division *d) {
    int whole_rank = 0;
    MPI_Comm_rank(whole, &whole_rank);
    MPI_Comm_rank(part, &d->rank);
    MPI_Comm_size(part, &d->size);
    int leads = d->rank == 0;
    TRY(mpi_status(MPI_Allreduce(&leads, &d->part_count, 1, MPI_INT, MPI_SUM, whole),
                   "MPI_Allreduce"));
    d->part = 0;
    if (d->part_count == 1) {
        return H5READER_OK;
    }
    TRY(mpi_status(MPI_Exscan(&leads, &d->part, 1, MPI_INT, MPI_SUM, whole), "MPI_Exscan"));
    d->part = whole_rank == 0 ? 0 : d->part;
    return mpi_status(MPI_Bcast(&d->part, 1, MPI_INT, 0, part), "MPI_Bcast");
}

/* `*part` is MPI_COMM_NULL where this MPI cannot tell. Never communicate on it: Open MPI gives each
 * rank all those that share a socket with it, so the parts overlap if a rank's cores lie on two. */
static int split_node(MPI_Comm node, bool by_socket, MPI_Comm *part) {
    *part = MPI_COMM_NULL;
#if defined(OPEN_MPI) && !defined(MPI_ABI_VERSION)
    return MPI_Comm_split_type(node, by_socket ? OMPI_COMM_TYPE_SOCKET : OMPI_COMM_TYPE_NUMA, 0,
                               MPI_INFO_NULL, part);
#elif MPI_VERSION >= 4
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", by_socket ? "Package" : "NUMANode");
    int code = MPI_Comm_split_type(node, MPI_COMM_TYPE_HW_GUIDED, 0, info, part);
    MPI_Info_free(&info);
    return code;
#else
    (void)node;
    (void)by_socket;
    return MPI_SUCCESS;
#endif
}

/* Names a rank's domain by one of its neighbours: the one with the fewest neighbours of its own,
 * which lies on a single socket if any does. A rank on two sockets so joins one of them. */
static int choose_colour(MPI_Comm node, MPI_Comm neighbours, const int *neighbour_counts) {
    MPI_Group node_group = MPI_GROUP_NULL;
    MPI_Group neighbour_group = MPI_GROUP_NULL;
    int count = 0;
    MPI_Comm_group(node, &node_group);
    MPI_Comm_group(neighbours, &neighbour_group);
    MPI_Group_size(neighbour_group, &count);
    int colour = 0;
    for (int i = 0; i < count; i++) {
        int rank = 0;
        MPI_Group_translate_ranks(neighbour_group, 1, &i, node_group, &rank);
        if (i == 0 || neighbour_counts[rank] < neighbour_counts[colour]) {
            colour = rank;
        }
    }
    MPI_Group_free(&neighbour_group);
    MPI_Group_free(&node_group);
    return colour;
}

static h5reader_status number_domains(MPI_Comm node, MPI_Comm neighbours, division *d) {
    int count = 0;
    int counts[MOST_RANKS_IN_NODE];
    MPI_Comm_size(neighbours, &count);
    TRY(mpi_status(MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, node), "MPI_Allgather"));
    MPI_Comm domain = MPI_COMM_NULL;
    TRY(mpi_status(MPI_Comm_split(node, choose_colour(node, neighbours, counts), 0, &domain),
                   "MPI_Comm_split"));
    h5reader_status status = number_parts(node, domain, d);
    MPI_Comm_free(&domain);
    return status;
}

/* A level counts if it divides some node. Unbound ranks each get a part of their own, which says
 * nothing, so some part must also hold two ranks. */
static h5reader_status try_level(MPI_Comm comm, MPI_Comm node, bool by_socket, machine_place *place,
                                 bool *unbound) {
    MPI_Comm part = MPI_COMM_NULL;
    int size = 0;
    if (split_node(node, by_socket, &part) == MPI_SUCCESS && part != MPI_COMM_NULL) {
        MPI_Comm_size(part, &size);
    }
    enum { UNKNOWN, DIVIDES, JOINS, FACTS };
    int facts[FACTS] = {size == 0 || place->own.ranks_in_node > MOST_RANKS_IN_NODE,
                        (size < place->own.ranks_in_node), (size > 1)};
    h5reader_status status = mpi_status(
        MPI_Allreduce(MPI_IN_PLACE, facts, FACTS, MPI_INT, MPI_MAX, comm), "MPI_Allreduce");
    *unbound = !facts[UNKNOWN] && !facts[JOINS];
    if (status == H5READER_OK && !facts[UNKNOWN] && facts[DIVIDES] && facts[JOINS]) {
        division d = {0};
        status = number_domains(node, part, &d);
        place->own.domain = d.part;
        place->own.domains_in_node = d.part_count;
        place->own.rank_in_domain = d.rank;
        place->own.ranks_in_domain = d.size;
        place->domain_kind = by_socket ? "socket" : "numa";
    }
    if (part != MPI_COMM_NULL) {
        MPI_Comm_free(&part);
    }
    return status;
}

h5reader_status machine_locate(MPI_Comm comm, MPI_Comm node, machine_place *place) {
    division d = {0};
    TRY(number_parts(comm, node, &d));
    *place = (machine_place){.own = {.node = d.part,
                                     .rank_in_node = d.rank,
                                     .ranks_in_node = d.size,
                                     .domains_in_node = 1,
                                     .rank_in_domain = d.rank,
                                     .ranks_in_domain = d.size},
                             .node_count = d.part_count};
    bool unbound = false;
    TRY(try_level(comm, node, true, place, &unbound));
    return place->domain_kind == NULL && !unbound ? try_level(comm, node, false, place, &unbound)
                                                  : H5READER_OK;
}
