/* What files and datasets are. Each holds a reference to the handle that it came from, so they may
 * be closed in any order. */
#ifndef H5READER_BACKENDS_FILE_HANDLE_H
#define H5READER_BACKENDS_FILE_HANDLE_H

#include "backends/reader_handle.h"
#include "decode/output.h"
#include "hdf5/catalog.h"

/* How the ranks come by a file's metadata. */
typedef enum {
    SHARES_NOTHING,     /* each reads it for itself */
    SHARES_JOURNALS,    /* each repeats rank 0's HDF5 calls, on the bytes that rank 0 read */
    SHARES_DESCRIPTIONS /* rank 0 describes what it can, and the rest goes by journal */
} metadata_sharing;

struct h5reader_file {
    atomic_size_t references;
    h5reader *reader;
    h5reader_file *origin; /* of a view: the file that it was made from; otherwise NULL */
    char *path;
    uint64_t number; /* among the reader's files: the same on all ranks */
    file_site site;
    size_t cores;
    storage *storage; /* NULL under a backend's own file driver */
    bool has_copies;  /* the ranks have different files under its name, so each reads its own */
    metadata_sharing sharing;
    bool keeps_handles; /* its backend needs every dataset's HDF5 handle, so none is light */
    /* HDF5's file, twice over and each opened when first needed. A journal lacks what HDF5 had
     * cached, so only calls that all ranks repeat use the first where descriptions are shared. */
    hdf5_file hdf5, unshared;
    char *absolute_path; /* for those, if the working directory may change before they open */
    catalog read_ahead;  /* of a view */
    meter meter;

    h5reader_delegate *backend;
    h5reader_delegate *delegates; /* all open backends, each before those it delegates to */
    const char *fallback_reason;
    _Atomic(const char *) independent_reason;
};

/* The ranks that make the file's calls together. NULL for a view, whose reader has none. */
static inline rank_group *file_group(const h5reader_file *file) {
    return file->reader->group;
}

struct h5reader_dataset {
    atomic_size_t references;
    h5reader_file *file;
    char *name;
    uint64_t signature;
    h5reader_dataset *whole; /* itself, unless it is a field */
    element_part part;
    h5reader_dataset_info info;
    bool known_to_backends;
    stored_dataset stored; /* of a whole one */
};

#endif
