#include "mpi/io.h"

#include "base/arithmetic.h"
#include "storage/file_system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* OMPIO 4.1 overflows a buffer on a path much longer than this. */
enum { LONGEST_PATH = 200 };

/* For the file itself, a shared file pointer, and the plugins that MPI loads. */
enum { DESCRIPTORS_FOR_A_FILE = 8 };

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

/* The process has one such handler. The first thread to need ours keeps the application's, and the
 * last puts it back. */
static struct {
    pthread_mutex_t mutex;
    unsigned users;
    MPI_Errhandler application;
} file_errors = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void mpi_return_file_errors(void) {
    pthread_mutex_lock(&file_errors.mutex);
    if (file_errors.users++ == 0) {
        MPI_File_get_errhandler(MPI_FILE_NULL, &file_errors.application);
        MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    }
    pthread_mutex_unlock(&file_errors.mutex);
}

void mpi_restore_file_errors(void) {
    pthread_mutex_lock(&file_errors.mutex);
    if (--file_errors.users == 0) {
        MPI_File_set_errhandler(MPI_FILE_NULL, file_errors.application);
        MPI_Errhandler_free(&file_errors.application);
    }
    pthread_mutex_unlock(&file_errors.mutex);
}

/* Renaming a file away and back changes its status time. */
static uint64_t stamp_of(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return 0;
    }
    uint64_t hash = hash_number(hash_number(HASH_SEED, facts.st_dev), facts.st_ino);
    return hash_number(hash_number(hash, (uint64_t)facts.st_ctim.tv_sec),
                       (uint64_t)facts.st_ctim.tv_nsec);
}

const char *mpi_path_find(storage *file, mpi_path *path) {
    if (file == NULL || !storage_is_file(file)) {
        return "the source is not a file that MPI-IO can open";
    }
    if (!mpi_has_world()) {
        return "MPI-IO is used only after MPI_Init, not in a session alone";
    }
    storage_path(file, path->text);
    if (strchr(path->text, ':') != NULL || strlen(path->text) > LONGEST_PATH) {
        return "MPI-IO misreads a path that has a colon or is very long";
    }
    /* Open MPI 4 does not tell which library serves a file, so this holds for both. */
    if (file_system_detect(path->text, FILE_SYSTEM_AUTO, 0).kind == FILE_SYSTEM_NFS) {
        return "on NFS, ROMIO can abort the job or give wrong values when a request fails";
    }
    path->stamp = stamp_of(path->text);
    return storage_is_at(file, path->text) ? NULL : PATH_CHANGED;
}

bool mpi_path_is_unchanged(const mpi_path *path) {
    return stamp_of(path->text) == path->stamp;
}

bool mpi_has_descriptors(void) {
    int spare[DESCRIPTORS_FOR_A_FILE];
    int count = 0;
    while (count < DESCRIPTORS_FOR_A_FILE && pipe2(&spare[count], O_CLOEXEC) == 0) {
        count += 2;
    }
    for (int i = 0; i < count; i++) {
        close(spare[i]);
    }
    return count == DESCRIPTORS_FOR_A_FILE;
}
