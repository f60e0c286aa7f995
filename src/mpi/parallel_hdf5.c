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

/* False if the user's own hint stands in the way. */
static bool ask_aggregator_a_rank(MPI_Info hints, int ranks) {
    char wanted[HINT_CAPACITY];
    char given[HINT_CAPACITY];
    (void)snprintf(wanted, sizeof wanted, "%d", ranks);
    if (get_hint(hints, "cb_nodes", given)) {
        return strcmp(given, wanted) == 0;
    }
    MPI_Info_set(hints, "cb_nodes", wanted);
    return true;
}

static bool is_romio(hid_t file) {
    void *handle = NULL;
    MPI_Info used = MPI_INFO_NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ||
        MPI_File_get_info(*(MPI_File *)handle, &used) != MPI_SUCCESS) {
        return false;
    }
    /* A key that ROMIO adds by itself, and that users have no reason to set. */
    char value[HINT_CAPACITY];
    bool found = get_hint(used, "romio_filesystem_type", value);
    MPI_Info_free(&used);
    return found;
}

static h5reader_status open_locked(parallel_file *f, rank_group *group, const char *path,
                                   const option_set *o, MPI_Info hints) {
    bool guarded = !OMPIO_MISREADS_OVERLAPS || ask_aggregator_a_rank(hints, group_size(group));
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5reader_status status = H5READER_OK;
    if (H5Pset_fapl_mpio(access, group_comm(group), hints) < 0 ||
        H5Pset_all_coll_metadata_ops(access, o->collective_metadata) < 0 ||
        (f->id = H5Fopen(path, H5F_ACC_RDONLY, access)) < 0) {
        status = hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot open it");
    }
    hdf5_close(access);
    f->generation = hdf5_generation();
    f->collective_metadata = o->collective_metadata;
    if (status == H5READER_OK && !guarded && !is_romio(f->id)) {
        f->collective_hazard = "with this hint.cb_nodes, OMPIO before 4.1.5 can return zeros where "
                               "ranks overlap";
    }
    return status;
}

h5reader_status parallel_open(parallel_file *f, rank_group *group, const char *path,
                              const option_set *o) {
    MPI_Info hints = MPI_INFO_NULL;
    TRY(mpi_hints(o, &hints));
    MPI_Errhandler application = mpi_return_file_errors();
    h5reader_lock_hdf5();
    h5reader_status status = open_locked(f, group, path, o, hints);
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

h5reader_status parallel_transfer(const parallel_read *read, bool *collective) {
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
    }
    *collective = mode == H5D_MPIO_CONTIGUOUS_COLLECTIVE || mode == H5D_MPIO_CHUNK_COLLECTIVE;
    hdf5_close(transfer);
    hdf5_close(memory);
    h5reader_unlock_hdf5();
    return status;
}
#endif
