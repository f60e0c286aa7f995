/* What both MPI backends need before they hand a file to MPI-IO. */
#ifndef H5READER_MPI_IO_H
#define H5READER_MPI_IO_H

#include "base/options.h"
#include "mpi/library.h"
#include "storage/storage.h"

/* A new info object with the user's MPI-IO hints. */
h5reader_status mpi_hints(const option_set *o, MPI_Info *hints);

/* Between these, opening a file returns errors, whatever the application chose. */
void mpi_return_file_errors(void);
void mpi_restore_file_errors(void);

/* The name by which MPI-IO opens a file. It is the real one, since an alias under /proc fails on
 * Lustre, and hides the file from I/O profilers. */
typedef struct {
    char text[PATH_MAX];
    uint64_t stamp; /* changes whenever another file has been there */
} mpi_path;

#define PATH_CHANGED "the file was replaced or removed while it was being opened"

/* Returns NULL if the path leads to `file` and MPI-IO can be given it, or else why not. */
const char *mpi_path_find(storage *file, mpi_path *path);

/* Ask after opening. If not, MPI-IO may have opened another file. */
bool mpi_path_is_unchanged(const mpi_path *path);

/* Whether this process can open the few files that MPI-IO needs for one. MPI-IO would not name that
 * cause, and would leave other ranks waiting. */
bool mpi_has_descriptors(void);

#endif
