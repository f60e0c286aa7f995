#include "mpi/overlap.h"

#include "base/memory.h"
#include "mpi/communicator.h"
#include "plan/cursor.h"
#include "selection/sort.h"

enum { MOST_RUNS = 1 << 20 };

/* A run is its first index and its end. Stops once there are too many. */
static h5reader_status list_runs(const region *elements, uint64_t size, buffer *runs) {
    cursor c;
    cursor_start(&c, elements, (h5reader_range){0, size}, 0);
    for (; c.span.begin != NO_INDEX && runs->size <= MOST_RUNS * sizeof(keyed);
         cursor_advance(&c)) {
        TRY(buffer_append(runs, &(keyed){c.span.begin, c.span.end}, sizeof(keyed)));
    }
    return H5READER_OK;
}

/* Only rank 0 has `all`, and `counts` with two numbers for each rank. */
static h5reader_status gather_runs(rank_group *group, const buffer *own, int *counts, keyed *all) {
    int words = (int)(own->size / sizeof(uint64_t));
    int *starts = counts != NULL ? counts + group_size(group) : NULL;
    TRY(mpi_status(MPI_Gather(&words, 1, MPI_INT, counts, 1, MPI_INT, 0, group_comm(group)),
                   "MPI_Gather"));
    for (int rank = 0; starts != NULL && rank < group_size(group); rank++) {
        starts[rank] = rank == 0 ? 0 : starts[rank - 1] + counts[rank - 1];
    }
    return mpi_status(MPI_Gatherv(own->data, words, MPI_UINT64_T, all, counts, starts, MPI_UINT64_T,
                                  0, group_comm(group)),
                      "MPI_Gatherv");
}

static h5reader_status compare_runs(rank_group *group, const buffer *own, uint64_t total,
                                    bool *overlap) {
    bool is_root = group_rank(group) == 0;
    int *counts = is_root ? allocate(2 * (uint64_t)group_size(group), sizeof *counts) : NULL;
    keyed *all = counts != NULL ? allocate(total, sizeof *all) : NULL;
    h5reader_status status = group_agree(group, is_root ? allocated(all) : H5READER_OK, 0);
    if (status == H5READER_OK) {
        status = gather_runs(group, own, counts, all);
    }
    *overlap = false;
    if (status == H5READER_OK && all != NULL) {
        status = sort_by_key(&all, total);
        for (uint64_t i = 1; i < total; i++) {
            *overlap |= all[i].key < all[i - 1].value;
        }
    }
    free(all);
    free(counts);
    TRY(group_agree(group, status, 0));
    return group_broadcast(group, overlap, sizeof *overlap);
}

h5reader_status find_overlap(rank_group *group, const region *elements, uint64_t size,
                             bool *may_overlap) {
    buffer own = {0};
    h5reader_status status =
        group_agree(group, elements != NULL ? list_runs(elements, size, &own) : H5READER_OK, 0);
    enum { RUNS, RANKS_WITH_RUNS, SUMS };
    uint64_t sums[SUMS] = {own.size / sizeof(keyed), own.size > 0};
    if (status == H5READER_OK) {
        status = group_reduce(group, REDUCE_SUM, sums, SUMS);
    }
    *may_overlap = sums[RANKS_WITH_RUNS] > 1;
    if (status == H5READER_OK && *may_overlap && sums[RUNS] <= MOST_RUNS) {
        status = compare_runs(group, &own, sums[RUNS], may_overlap);
    }
    buffer_free(&own);
    return status;
}
