/* A file's first dataset, opened for one run by the library that its reader uses. */
#ifndef BENCH_OPENED_H
#define BENCH_OPENED_H

#include "contest.h"

#include <hdf5.h>

typedef struct {
    h5reader *reader;
    h5reader_file *file;
    h5reader_dataset *dataset;
    hid_t plain_file;
    hid_t plain_dataset;
} opened_dataset;

opened_dataset open_for_run(const char *path, const trial *run);

/* Also keeps h5reader's statistics. */
void close_after_run(const opened_dataset *opened, trial *run);

#endif
