#include "mpi/mpi_file.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "mpi/communicator.h"

#include <inttypes.h>

/* OMPIO can read nothing, and report success, for a larger piece. */
#define LARGEST_PIECE (64 * MIB)

struct mpi_file {
    MPI_File handle;
    const storage *file;
};

h5reader_status mpi_hints(const option_set *o, MPI_Info *hints) {
    TRY(mpi_status(MPI_Info_create(hints), "MPI_Info_create"));
    const char *key = NULL;
    const char *value = NULL;
    for (size_t cursor = 0; options_next_hint(o, &cursor, &key, &value);) {
        /* MPI_Info_set would abort. */
        if (strlen(key) >= MPI_MAX_INFO_KEY || strlen(value) >= MPI_MAX_INFO_VAL) {
            MPI_Info_free(hints);
            return FAIL(H5READER_ERROR_OPTION, "option 'hint.%s' is too long for this MPI", key);
        }
        MPI_Info_set(*hints, key, value);
    }
    return H5READER_OK;
}

MPI_Errhandler mpi_return_file_errors(void) {
    MPI_Errhandler application = MPI_ERRORS_RETURN;
    MPI_File_get_errhandler(MPI_FILE_NULL, &application);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    return application;
}

void mpi_restore_file_errors(MPI_Errhandler application) {
    MPI_File_set_errhandler(MPI_FILE_NULL, application);
    MPI_Errhandler_free(&application);
}

h5reader_status mpi_file_open(const storage *file, const option_set *o, mpi_file **opened) {
    MPI_Info hints = MPI_INFO_NULL;
    TRY(mpi_hints(o, &hints));
    mpi_file *f = allocate(1, sizeof *f);
    h5reader_status status = allocated(f);
    if (f != NULL) {
        /* The file's own name may by now be another's, or hold a colon, which MPI-IO misreads. */
        char alias[STORAGE_ALIAS_CAPACITY];
        storage_alias(file, alias);
        f->file = file;
        MPI_Errhandler application = mpi_return_file_errors();
        status = mpi_status(MPI_File_open(MPI_COMM_SELF, alias, MPI_MODE_RDONLY, hints, &f->handle),
                            "MPI_File_open");
        mpi_restore_file_errors(application);
    }
    MPI_Info_free(&hints);
    if (status != H5READER_OK) {
        free(f);
        return status;
    }
    *opened = f;
    return H5READER_OK;
}

h5reader_status mpi_file_read(mpi_file *f, uint64_t offset, uint64_t bytes, void *out) {
    uint64_t end = saturating_sum(offset, bytes);
    for (uint64_t done = 0; done < bytes && end <= INT64_MAX; done += LARGEST_PIECE) {
        int wanted = (int)smaller(bytes - done, LARGEST_PIECE);
        int got = 0;
        MPI_Offset at = (MPI_Offset)offset + (MPI_Offset)done;
        MPI_Status result;
        if (mpi_status(
                MPI_File_read_at(f->handle, at, (char *)out + done, wanted, MPI_BYTE, &result),
                "MPI_File_read_at") != H5READER_OK) {
            return FAIL(H5READER_ERROR_IO, "cannot read %" PRIu64 " bytes at %" PRIu64 ": %s",
                        bytes, offset, h5reader_error_message());
        }
        MPI_Get_count(&result, MPI_BYTE, &got);
        if (got != wanted) {
            TRY(storage_check_holds(f->file, end));
            return FAIL(H5READER_ERROR_IO, "short read: MPI-IO gave %d of %d bytes at %" PRIu64,
                        got, wanted, offset + done);
        }
    }
    return storage_check_holds(f->file, end);
}

void mpi_file_close(mpi_file *f) {
    if (f != NULL && mpi_is_running()) {
        MPI_File_close(&f->handle);
    }
    free(f);
}
