/* Finds the file of a virtual dataset's source where HDF5 would, or that of a joined dataset's part
 * at its path. These calls need the lock. */
#ifndef H5READER_HDF5_SOURCE_FILE_H
#define H5READER_HDF5_SOURCE_FILE_H

#include "hdf5/mapped.h"

typedef struct {
    bool exists;
    file_version version;
    char path[PATH_MAX];
} found_file;

/* The first file that a search for `name` meets. It opens none. */
void source_file_find(const stored_dataset *d, const char *name, found_file *found);

/* Opens it with the file access list of `d`. H5READER_ERROR_NOT_FOUND if there is none. The search
 * must meet the version that `file->identity` names, which then becomes that of the one opened. */
h5reader_status source_file_open(const stored_dataset *d, const char *name, source_file *file);

/* Opens only its storage, and leaves HDF5's part until that is needed. False unless `path` still
 * leads to the same version. */
bool source_file_reopen(const stored_dataset *d, const char *path, source_file *file);

static inline bool source_file_is_open(const source_file *file) {
    return file->hdf5.id > 0 || file->hdf5.storage != NULL;
}

void source_file_close(source_file *file);

h5reader_status fail_source_changed(void);

#endif
