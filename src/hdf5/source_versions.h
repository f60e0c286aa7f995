/* A source is opened late, and perhaps more than once. So that no read mixes two versions, a mapped
 * dataset notes the version of each source file when it opens, and accepts no other. */
#ifndef H5READER_HDF5_SOURCE_VERSIONS_H
#define H5READER_HDF5_SOURCE_VERSIONS_H

#include "hdf5/mapped.h"

/* The identity of a file that was missing, and is read as fill values. */
enum { NEVER_MATCHED = 1 };

/* Both need the lock. */

/* Opens no file. The ranks share the work through `j`, unless that is NULL. */
h5reader_status note_source_versions(const stored_dataset *d, journal *j);

/* For a source that has just been opened, and may be behind an external link or virtual itself. */
h5reader_status check_indirect_files(const open_source *s, const source_file *file);

#endif
