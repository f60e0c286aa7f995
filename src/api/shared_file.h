/* Makes sure that all ranks read one version of a file, while few of them touch it. */
#ifndef H5READER_API_SHARED_FILE_H
#define H5READER_API_SHARED_FILE_H

#include "backends/handles.h"

/* Collective. group_agree, with the file's path before the message of a failure. */
h5reader_status agree_naming_file(const h5reader_file *file, h5reader_status status,
                                  uint64_t signature);

/* Collective. Sets `file->storage`, unless the user gave a source. The first rank of each node
 * opens the file; where the options allow it, the others put that off until they read. */
h5reader_status open_on_all_ranks(h5reader_file *file);

/* Collective. For a file that a link in `file` led to: fails unless every rank has rank 0's version
 * of it, or a copy. */
h5reader_status agree_on_contents(const h5reader_file *file, const storage *s);

#endif
