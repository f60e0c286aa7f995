#include "mpi/parallel_hdf5.h"

#if H5READER_HAVE_PARALLEL_HDF5
#include "mpi/communicator.h"
#include "mpi/io.h"

#include <errno.h>
#include <hdf5.h>
#include <stdlib.h>
#include <time.h>

/* Where the pieces that one aggregator gathers overlap, OMPIO before 4.1.5 returns zeros. */
static bool misreads_overlaps(void) {
#if defined(OPEN_MPI) && \
    OMPI_MAJOR_VERSION * 10000 + OMPI_MINOR_VERSION * 100 + OMPI_RELEASE_VERSION < 40105
    const char *library = getenv("OMPI_MCA_io");
    return library == NULL || strcmp(library, "romio321") != 0;
#else
    return false;
#endif
}

/* Each open file takes a few communicators, of which MPICH has about 2,000 in all. */
enum { MOST_OPEN_FILES = 128 };
static atomic_int open_files;

static atomic_bool is_turn_taken;

/* A thread has its turn once it has it on every rank. Those that each got some ranks give them up,
 * and try again after pauses that differ between groups, but not within one. */
h5reader_status parallel_take_turn(const parallel_file *f) {
    if (!f->is_threaded) {
        return H5READER_OK;
    }
    /* No rank may hold the turn while another is still busy elsewhere. */
    TRY(group_agree(f->group, H5READER_OK, 0));
    for (uint64_t longest_pause = 100000;; longest_pause = smaller(2 * longest_pause, 100000000)) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        bool is_ours = !atomic_exchange(&is_turn_taken, true);
        uint64_t values[] = {!is_ours, (uint64_t)now.tv_nsec};
        h5reader_status status = group_reduce(f->group, REDUCE_MAX, values, LENGTH_OF(values));
        if (status == H5READER_OK && values[0] == 0) {
            return status;
        }
        if (is_ours) {
            atomic_store(&is_turn_taken, false);
        }
        TRY(status);
        nanosleep(&(struct timespec){0, (long)(hash_number(HASH_SEED, values[1]) % longest_pause)},
                  NULL);
    }
}

void parallel_end_turn(const parallel_file *f) {
    if (f->is_threaded) {
        atomic_store(&is_turn_taken, false);
    }
}

/* MPI_FILE_NULL if HDF5 will not give it. */
static MPI_File mpi_file_of(hid_t file) {
    void *handle = NULL;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? MPI_FILE_NULL : *(MPI_File *)handle;
}

static h5reader_status open_in_hdf5(parallel_file *f, const char *path, MPI_Info hints) {
    TRY(parallel_take_turn(f));
    mpi_return_file_errors();
    h5reader_lock_hdf5();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5reader_status status = H5READER_OK;
    if (H5Pset_fapl_mpio(access, group_comm(f->group), hints) < 0 ||
        H5Pset_all_coll_metadata_ops(access, f->collective_metadata) < 0 ||
        (f->id = H5Fopen(path, H5F_ACC_RDONLY, access)) < 0) {
        status = hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot open it");
    } else {
        atomic_fetch_add(&open_files, 1);
    }
    hdf5_close(access);
    f->generation = hdf5_generation();
    h5reader_unlock_hdf5();
    mpi_restore_file_errors();
    parallel_end_turn(f);
    return status;
}

/* Gives all ranks a hazard if any has one, or if their paths differ. The same reduction tells
 * them of the MPI that any of them has. */
static h5reader_status share_hazard(parallel_file *f, const mpi_path *path, const char **hazard) {
    uint64_t name = *hazard == NULL ? hash_text(HASH_SEED, path->text) & INT64_MAX : 0;
    uint64_t values[] = {*hazard != NULL, name, INT64_MAX - name, mpi_allows_concurrent_calls(),
                         misreads_overlaps()};
    TRY(group_reduce(f->group, REDUCE_MAX, values, LENGTH_OF(values)));
    f->is_threaded = values[3] != 0;
    f->misreads_overlaps = values[4] != 0;
    if (*hazard == NULL && values[0] != 0) {
        *hazard = "MPI-IO cannot safely open the file on some other rank";
    } else if (*hazard == NULL && values[1] != INT64_MAX - values[2]) {
        *hazard = "the file's real path differs between ranks";
    }
    return H5READER_OK;
}

/* A rank that fails to open the file leaves the others waiting inside MPI-IO or HDF5, so all that
 * can be checked is checked first. */
static h5reader_status open_checked(parallel_file *f, storage *file, MPI_Info hints,
                                    const char **hazard) {
    mpi_path path;
    *hazard = atomic_load(&open_files) < MOST_OPEN_FILES
                  ? mpi_path_find(file, &path)
                  : "too many files are open in parallel HDF5, each with its communicators";
    TRY(share_hazard(f, &path, hazard));
    if (*hazard != NULL) {
        return H5READER_OK;
    }
    TRY(group_agree(f->group, open_in_hdf5(f, path.text, hints), 0));
    if (!mpi_path_is_unchanged(&path)) {
        *hazard = PATH_CHANGED;
    }
    return share_hazard(f, &path, hazard);
}

h5reader_status parallel_open(parallel_file *f, rank_group *group, storage *file,
                              const option_set *o, const char **hazard) {
    *f = (parallel_file){.group = group, .collective_metadata = o->collective_metadata};
    MPI_Info hints = MPI_INFO_NULL;
    h5reader_status status =
        mpi_has_descriptors()
            ? mpi_hints(o, &hints)
            : FAIL(H5READER_ERROR_IO, "MPI-IO cannot open the file: %s", strerror(EMFILE));
    status = group_agree(group, status, 0);
    if (status == H5READER_OK) {
        status = open_checked(f, file, hints, hazard);
    }
    if (hints != MPI_INFO_NULL) {
        MPI_Info_free(&hints);
    }
    if (status != H5READER_OK || *hazard != NULL) {
        parallel_close(f);
    }
    return status;
}

/* Once MPI has ended, closing a file would abort. */
void parallel_close_dataset(const parallel_file *f, h5reader_hid id) {
    if (f->generation == hdf5_generation() && mpi_is_running()) {
        hdf5_release(id);
    }
}

void parallel_close(parallel_file *f) {
    if (f->id <= 0) {
        return;
    }
    bool has_turn = mpi_is_running() && parallel_take_turn(f) == H5READER_OK;
    parallel_close_dataset(f, f->id);
    if (has_turn) {
        parallel_end_turn(f);
    }
    atomic_fetch_sub(&open_files, 1);
    f->id = 0;
}

h5reader_status parallel_open_dataset(const parallel_file *f, const char *name, h5reader_hid *id) {
    TRY(parallel_take_turn(f));
    h5reader_lock_hdf5();
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_all_coll_metadata_ops(access, f->collective_metadata);
    *id = H5Dopen2(f->id, name, access);
    h5reader_status status =
        *id < 0 ? hdf5_fail(H5READER_ERROR_IO, "parallel HDF5 cannot open it") : H5READER_OK;
    hdf5_close(access);
    h5reader_unlock_hdf5();
    parallel_end_turn(f);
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
