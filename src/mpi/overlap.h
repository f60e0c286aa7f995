/* Whether the ranks' selections have an element in common. */
#ifndef H5READER_MPI_OVERLAP_H
#define H5READER_MPI_OVERLAP_H

#include "mpi/group.h"
#include "selection/region.h"

/* Collective. `elements` is this rank's part of a dataset of `size`, or NULL. Rank 0 compares the
 * runs of all ranks, so `*may_overlap` is also true if the job has more than a million. */
h5reader_status find_overlap(rank_group *group, const region *elements, uint64_t size,
                             bool *may_overlap);

#endif
