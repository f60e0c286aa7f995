/* HDF5 holds an exclusive flock on a file that it has open for writing. In the default format that
 * lock is the only sign that the file may be half written. */
#ifndef H5READER_STORAGE_WRITER_LOCK_H
#define H5READER_STORAGE_WRITER_LOCK_H

#include "storage/storage.h"

/* Whether anyone holds that lock, unless HDF5_USE_FILE_LOCKING says not to look. Keeps no lock. */
bool is_locked_by_writer(const storage *s);

/* Whether this process has the file open for writing. If so, it sets `has_own_writer`. */
bool is_written_by_this_process(const storage *s);

h5reader_status fail_locked_by_writer(void);

#endif
