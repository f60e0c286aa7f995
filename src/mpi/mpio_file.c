#include "mpi/mpio_file.h"

#if H5READER_HAVE_PARALLEL_HDF5
#include "hdf5/library.h"

#include <hdf5.h>

static MPI_Group teams[MOST_FILE_TEAMS];
static int team_count;
static void (*disband_teams)(void);

bool mpio_asks_for_collective(h5reader_hid transfer_list) {
    H5FD_mpio_xfer_t mode = H5FD_MPIO_INDEPENDENT;
    /* The first two checks keep HDF5 from printing an error for a bad list. */
    return transfer_list != H5P_DEFAULT && mpi_is_running() &&
           H5Iget_type(transfer_list) == H5I_GENPROP_LST &&
           H5Pisa_class(transfer_list, H5P_DATASET_XFER) > 0 &&
           H5Pget_dxpl_mpio(transfer_list, &mode) >= 0 && mode == H5FD_MPIO_COLLECTIVE;
}

bool mpio_drives(h5reader_hid file) {
    /* The subfiling driver also uses MPI, and has no handle. */
    void *handle = NULL;
    return mpi_is_running() && H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 &&
           handle != NULL && H5Fget_mpi_atomicity(file, &(hbool_t){false}) >= 0;
}

static MPI_File mpi_file_of(hid_t file) {
    void *handle = NULL;
    H5Fget_vfd_handle(file, H5P_DEFAULT, &handle);
    return handle != NULL ? *(MPI_File *)handle : MPI_FILE_NULL;
}

int mpio_rank_count(h5reader_hid file) {
    MPI_Group ranks = MPI_GROUP_NULL;
    int count = 0;
    MPI_File_get_group(mpi_file_of(file), &ranks);
    MPI_Group_size(ranks, &count);
    MPI_Group_free(&ranks);
    return count;
}

uint64_t mpio_file_size(h5reader_hid file) {
    MPI_Offset size = 0;
    MPI_File_get_size(mpi_file_of(file), &size);
    return (uint64_t)size;
}

static void set_property(hid_t list, const char *name, uint32_t value) {
    size_t size = 0;
    if (H5Pget_size(list, name, &size) >= 0 && size == sizeof value) {
        H5Pset(list, name, &value);
    }
}

void mpio_record_collective(h5reader_hid transfer_list, bool is_chunked) {
    set_property(transfer_list, "actual_io_mode",
                 is_chunked ? H5D_MPIO_CHUNK_COLLECTIVE : H5D_MPIO_CONTIGUOUS_COLLECTIVE);
    set_property(transfer_list, "local_no_collective_cause", H5D_MPIO_COLLECTIVE);
    set_property(transfer_list, "global_no_collective_cause", H5D_MPIO_COLLECTIVE);
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    disband_teams();
    while (team_count > 0) {
        MPI_Group_free(&teams[--team_count]);
    }
    return MPI_SUCCESS;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first. So this runs before
 * HDF5 shuts down by the same means. */
static void call_at_finalize(void (*disband)(void)) {
    int key = 0;
    if (disband_teams == NULL && mpi_has_world()) {
        disband_teams = disband;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
    }
}

static int find_team(MPI_Group ranks) {
    for (int team = 0; team < team_count; team++) {
        int likeness = MPI_UNEQUAL;
        MPI_Group_compare(ranks, teams[team], &likeness);
        if (likeness == MPI_IDENT) {
            return team;
        }
    }
    return NO_FILE_TEAM;
}

/* A team is founded by all its ranks and never left, so they agree on whether it exists. */
int mpio_join_team(h5reader_hid dataset, void (*found)(int team, h5reader_mpi_family, int64_t comm),
                   void (*disband)(void)) {
    MPI_Group ranks = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    h5reader_lock_hdf5();
    hid_t file = H5Iget_file_id(dataset);
    MPI_File_get_group(mpi_file_of(file), &ranks);
    int team = find_team(ranks);
    if (team == NO_FILE_TEAM) {
        hid_t access = H5Fget_access_plist(file);
        H5Pget_fapl_mpio(access, &comm, NULL);
        hdf5_close(access);
    }
    hdf5_close(file);
    h5reader_unlock_hdf5();
    if (comm != MPI_COMM_NULL) {
        int is_full = team_count == MOST_FILE_TEAMS;
        MPI_Allreduce(MPI_IN_PLACE, &is_full, 1, MPI_INT, MPI_MAX, comm);
        if (!is_full) {
            team = team_count++;
            MPI_Comm_group(comm, &teams[team]);
            found(team, H5READER_MPI_FAMILY, H5READER_COMM_TO_INT(comm));
            call_at_finalize(disband);
        }
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&ranks);
    return team;
}

#endif
