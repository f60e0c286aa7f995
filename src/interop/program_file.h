/* A file that the program has open. Every call needs the HDF5 lock.
 *
 * Under MPI-IO, HDF5 may make any read of metadata a broadcast. One rank alone would then wait for
 * ever, so nothing here or in handle.c lets HDF5 look at such a file's metadata. */
#ifndef H5READER_INTEROP_PROGRAM_FILE_H
#define H5READER_INTEROP_PROGRAM_FILE_H

#include "interop/tally.h"

#include <h5reader/backend.h>
#include <limits.h>

typedef struct {
    /* These three tell one opening of a file from any other. */
    unsigned generation;
    bool is_mpio;
    uint64_t number;

    h5reader_hid witness; /* a handle of the program's that keeps the file open */
    int rank_count;       /* under MPI-IO */
    int descriptor;       /* under the default driver; and what it is open on */
    uint64_t device, inode;
} program_file;

/* The file that holds a dataset. SERVED if h5reader can read what HDF5 would. */
outcome program_file_of(h5reader_hid dataset, program_file *file);

/* A path that leads to that file now; false if there is none. */
bool program_file_path(const program_file *file, h5reader_hid dataset, char path[PATH_MAX]);

/* Whether the file's name leads to fewer bytes than HDF5 takes it to have. */
bool program_file_is_shorter(h5reader_hid dataset, char path[PATH_MAX]);

/* These two work without the lock as well, since they cannot fail. */
bool program_files_are_one(const program_file *a, const program_file *b);
bool program_file_is_closed(const program_file *file);

#endif
