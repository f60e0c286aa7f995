#include "mpi/parallel_hdf5.h"

#if H5READER_HAVE_PARALLEL_HDF5
#include "mpi/communicator.h"

#include <hdf5.h>
#include <stdio.h>

/* Where the pieces that one aggregator gathers overlap, OMPIO before 4.1.5 returns zeros. With an
 * aggregator for each rank they never do. */
#if defined(OPEN_MPI) && \
    OMPI_MAJOR_VERSION * 10000 + OMPI_MINOR_VERSION * 100 + OMPI_RELEASE_VERSION < 40105
#define OMPIO_MISREADS_OVERLAPS true
#else
#define OMPIO_MISREADS_OVERLAPS false
#endif

enum { HINT_CAPACITY = 32 };

static bool get_hint(MPI_Info hints, const char *key, char value[HINT_CAPACITY]) {
    int found = 0;
    MPI_Info_get(hints, key, HINT_CAPACITY - 1, value, &found);
    return found;
}

/* MPI_FILE_NULL if HDF5 will not give it. */
static MPI_File mpi_file_of(hid_t file) {
    void *handle = NULL;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? MPI_FILE_NULL : *(MPI_File *)handle;
}

static bool is_romio(hid_t file) {
    MPI_Info used = MPI_INFO_NULL;
    if (MPI_File_get_info(mpi_file_of(file), &used) != MPI_SUCCESS) {
        return false;
    }
    /* A key that ROMIO adds by itself, and that users have no reason to set. */
    char value[HINT_CAPACITY];
    bool found = get_hint(used, "romio_filesystem_type", value);
    MPI_Info_free(&used);
    return found;
}

static h5reader_status open_with(parallel_file *f, rank_group *group, const char *path,
                                 MPI_Info hints) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5reader_status status = H5READER_OK;
    if (H5Pset_fapl_mpio(access, group_comm(group), hints) < 0 ||
        H5Pset_all_coll_metadata_ops(access, f->collective_metadata) < 0 ||
        (f->id = H5Fopen(path, H5F_ACC_RDONLY, access)) < 0) {
        status = hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot open it");
    }
    hdf5_close(access);
    f->generation = hdf5_generation();
    return status;
}

/* Only an open file tells which MPI-IO library serves it. ROMIO needs no guard, and would be slowed
 * by it, so its file is opened again without. */
static h5reader_status open_guarded(parallel_file *f, rank_group *group, const char *path,
                                    MPI_Info hints) {
    char a_rank_each[HINT_CAPACITY];
    char given[HINT_CAPACITY];
    (void)snprintf(a_rank_each, sizeof a_rank_each, "%d", group_size(group));
    if (get_hint(hints, "cb_nodes", given)) {
        TRY(open_with(f, group, path, hints));
        if (strcmp(given, a_rank_each) != 0 && !is_romio(f->id)) {
            f->collective_hazard = "with this hint.cb_nodes, OMPIO before 4.1.5 can return zeros "
                                   "where ranks overlap";
        }
        return H5READER_OK;
    }
    MPI_Info_set(hints, "cb_nodes", a_rank_each);
    TRY(open_with(f, group, path, hints));
    if (!is_romio(f->id)) {
        return H5READER_OK;
    }
    hdf5_close(f->id);
    f->id = 0;
    MPI_Info_delete(hints, "cb_nodes");
    return open_with(f, group, path, hints);
}

h5reader_status parallel_open(parallel_file *f, rank_group *group, const char *path,
                              const option_set *o) {
    MPI_Info hints = MPI_INFO_NULL;
    TRY(mpi_hints(o, &hints));
    MPI_Errhandler application = mpi_return_file_errors();
    h5reader_lock_hdf5();
    f->collective_metadata = o->collective_metadata;
    h5reader_status status = OMPIO_MISREADS_OVERLAPS ? open_guarded(f, group, path, hints)
                                                     : open_with(f, group, path, hints);
    h5reader_unlock_hdf5();
    mpi_restore_file_errors(application);
    MPI_Info_free(&hints);
    return status;
}

/* Once MPI has ended, closing a file would abort. */
void parallel_close_dataset(const parallel_file *f, h5reader_hid id) {
    if (f->generation == hdf5_generation() && mpi_is_running()) {
        hdf5_release(id);
    }
}

void parallel_close(parallel_file *f) {
    parallel_close_dataset(f, f->id);
    f->id = 0;
}

h5reader_status parallel_open_dataset(const parallel_file *f, const char *name, h5reader_hid *id) {
    h5reader_lock_hdf5();
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_all_coll_metadata_ops(access, f->collective_metadata);
    *id = H5Dopen2(f->id, name, access);
    h5reader_status status =
        *id < 0 ? hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot open it") : H5READER_OK;
    hdf5_close(access);
    h5reader_unlock_hdf5();
    return status;
}

static herr_t note_failed_collective_read(unsigned level, const H5E_error2_t *error, void *found) {
    (void)level;
    *(bool *)found |=
        error->desc != NULL && strstr(error->desc, "MPI_File_read_at_all failed") != NULL;
    return 0;
}

/* HDF5 ends a collective read by resetting the file's view, which is collective too, but skips that
 * on a rank whose read has failed. The others would wait for ever. */
static void finish_abandoned_read(const parallel_file *f) {
    bool abandoned = false;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_failed_collective_read, &abandoned);
    if (abandoned) {
        MPI_File_set_view(mpi_file_of(f->id), 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    }
}

h5reader_status parallel_transfer(const parallel_file *f, const parallel_read *read,
                                  bool *collective) {
    h5reader_lock_hdf5();
    hsize_t length = larger(read->count, 1);
    hid_t memory = H5Screate_simple(1, &length, NULL);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    if (read->count == 0) {
        H5Sselect_none(memory);
    }
    H5Pset_dxpl_mpio(transfer, *collective ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT);
    H5D_mpio_actual_io_mode_t mode = H5D_MPIO_NO_COLLECTIVE;
    h5reader_status status = H5READER_OK;
    if (H5Dread(read->dataset, read->memory_type, memory, read->space, transfer, read->out) < 0 ||
        H5Pget_mpio_actual_io_mode(transfer, &mode) < 0) {
        status = hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot read it");
        finish_abandoned_read(f);
    }
    *collective = mode == H5D_MPIO_CONTIGUOUS_COLLECTIVE || mode == H5D_MPIO_CHUNK_COLLECTIVE;
    hdf5_close(transfer);
    hdf5_close(memory);
    h5reader_unlock_hdf5();
    return status;
}
#endif
