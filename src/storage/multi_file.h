/* HDF5's family, split and multi drivers spread one file over several. The library does not read
 * those, and HDF5 would only call them truncated, absent or not HDF5. */
#ifndef H5READER_STORAGE_MULTI_FILE_H
#define H5READER_STORAGE_MULTI_FILE_H

#include "storage/storage.h"

/* Passes on the outcome of opening `path`, but names the cause of a failure on such a file. `s` is
 * NULL if there is no file at that path. */
h5reader_status explain_multi_file(const char *path, const storage *s, h5reader_status status);

#endif
