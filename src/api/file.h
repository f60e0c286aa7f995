/* What opening a file and opening a view have in common. */
#ifndef H5READER_API_FILE_H
#define H5READER_API_FILE_H

#include "backends/auto.h"

/* A handle with no storage and no backend yet. Close it after a failure too. */
h5reader_status file_create(h5reader *reader, const char *path, h5reader_file **created);

#endif
