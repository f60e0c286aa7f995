/* Finds the file of a virtual dataset's source where HDF5 would, or that of a joined dataset's part
 * at its path. Both calls need the lock. */
#ifndef H5READER_HDF5_SOURCE_FILE_H
#define H5READER_HDF5_SOURCE_FILE_H

#include "hdf5/stored.h"

typedef struct {
    bool exists;
    file_version version;
    char path[PATH_MAX];
} found_file;

/* The first file that a search for `name` meets. It opens none. */
void source_file_find(const stored_dataset *d, const char *name, found_file *found);

/* Opens it with the file access list of `d`. H5READER_ERROR_NOT_FOUND if there is none.
 *
 * `*identity` is that of the version which the search must meet, or 0 for any. It becomes that of
 * the version which was opened. */
h5reader_status source_file_open(const stored_dataset *d, const char *name, uint64_t *identity,
                                 hdf5_file *file);

h5reader_status fail_source_changed(void);

#endif
