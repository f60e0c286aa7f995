/* Files that the program itself has opened through HDF5's MPI-IO driver. Asking such a file for its
 * access list duplicates its communicator, and so is collective. Only mpio_join_team does that. */
#ifndef H5READER_MPI_MPIO_FILE_H
#define H5READER_MPI_MPIO_FILE_H

#include "mpi/library.h"

#include <h5reader/backend.h>

/* All files that the same ranks have opened, in the same order of ranks, belong to one team. */
enum { MOST_FILE_TEAMS = 8, NO_FILE_TEAM = -1 };

#if H5READER_HAVE_PARALLEL_HDF5

/* Whether this is a transfer list that asks for a collective read. */
bool mpio_asks_for_collective(h5reader_hid transfer_list);

/* These four need the HDF5 lock. */

bool mpio_drives(h5reader_hid file);
int mpio_rank_count(h5reader_hid file);
uint64_t mpio_file_size(h5reader_hid file);

/* Leaves in the list what H5Pget_mpio_actual_io_mode and its like give after a collective read. */
void mpio_record_collective(h5reader_hid transfer_list, bool is_chunked);

/* Collective over the ranks of the dataset's file, if they are no team yet. It then calls `found`
 * with the new team's number and a communicator, and arranges for `disband` to be called in
 * MPI_Finalize. Gives the team's number; or NO_FILE_TEAM, on all ranks, if one of them is in too
 * many. */
int mpio_join_team(h5reader_hid dataset, void (*found)(int team, h5reader_mpi_family, int64_t comm),
                   void (*disband)(void));

#else

#define mpio_asks_for_collective(transfer_list) ((void)(transfer_list), false)
#define mpio_drives(file) ((void)(file), false)
#define mpio_rank_count(file) ((void)(file), 1)
#define mpio_file_size(file) ((void)(file), UINT64_C(0))
#define mpio_record_collective(transfer_list, is_chunked) \
    ((void)(transfer_list), (void)(is_chunked))
#define mpio_join_team(dataset, found, disband) \
    ((void)(dataset), (void)(found), (void)(disband), NO_FILE_TEAM)

#endif

#endif
