/* The files and datasets that h5reader has opened for a program's handles. */
#ifndef H5READER_INTEROP_REMEMBERED_H
#define H5READER_INTEROP_REMEMBERED_H

#include "base/meter.h"
#include "interop/program_file.h"

typedef struct remembered remembered;

typedef struct {
    /* Files are closed only inside collective calls, and by all ranks. That is slower to let go of
     * them, but some backends and options communicate when a file closes. */
    bool closes_together;

    /* Datasets get their paths as names. For one that has none, HDF5 searches the whole file. */
    bool names_datasets;
} remembering;

/* Local. Takes over the reader that is to open the files, which may be the NULL of a failure. */
remembered *remembered_create(h5reader *opener, remembering how);
void remembered_destroy(remembered *r);

h5reader *remembered_reader(const remembered *r);

typedef struct {
    uint64_t address;
    bool refuses_fill; /* a read of an unwritten element is to fail */
} dataset_key;

/* Some datasets of one of the program's files. */
typedef struct {
    program_file file;
    size_t count;
    const h5reader_hid *handles;
    const dataset_key *keys;
    bool wants_latest; /* if the file has changed since h5reader opened it, open it again */
} wanted_datasets;

/* Collective. Gives the datasets, for h5reader_close_dataset after a failure too. If any rank comes
 * with an obstacle, or meets one, all leave with one and with no datasets. */
h5reader_status remembered_open(remembered *r, const wanted_datasets *wanted,
                                h5reader_dataset **datasets, outcome *obstacle);

/* Local. Lets go of the files that the program has closed, unless the ranks close together. */
void remembered_sweep(remembered *r);

void remembered_statistics(remembered *r, meter *sum);

#endif
