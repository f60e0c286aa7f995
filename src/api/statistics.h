/* A file's statistics over the ranks. */
#ifndef H5READER_API_STATISTICS_H
#define H5READER_API_STATISTICS_H

#include "backends/handles.h"

/* Collective. Rank 0 prints each phase's minimum, mean and maximum. */
void log_timing(h5reader_file *file);

#endif
