/* An HDF5 file and the names in it. All but closing need the lock and a scope. */
#ifndef H5READER_HDF5_FILE_H
#define H5READER_HDF5_FILE_H

#include "hdf5/driver.h"
#include "hdf5/references.h"

typedef struct {
    h5reader_hid id; /* 0 until it is open */
    unsigned generation;
    uint64_t owner; /* for scope_begin */
    meter *meter;
    bool has_own_driver; /* and so has every file that its links lead to */
    bool fills_missing_sources;
    bool swmr;
    bool read_failed; /* HDF5 may have kept half an object header, and would fail on it for ever */

    /* These belong to the open id: hdf5_file_open empties them without freeing. */
    buffer held_datasets; /* their ids; see hdf5_file_hold_extents */
    path_table paths;     /* for the references that were last looked up */
} hdf5_file;

h5reader_status hdf5_file_open(hdf5_file *file, const char *path, h5reader_hid file_access);

/* Makes `file` a second handle on `open`. Needs neither the lock nor a scope. */
h5reader_status hdf5_file_share(hdf5_file *file, const hdf5_file *open);

/* Keeps each dataset that can grow open until the file closes. HDF5 then gives any later open of it
 * the present extent, whatever a SWMR writer appends meanwhile. */
h5reader_status hdf5_file_hold_extents(hdf5_file *file);

/* Starts again with an empty cache, under a scope with a new owner. Open datasets are unaffected.
 */
h5reader_status hdf5_file_reopen(hdf5_file *file, const char *path);
void hdf5_file_close(hdf5_file *file);

h5reader_status hdf5_find_object(const hdf5_file *file, const char *path,
                                 h5reader_object_kind *kind);

/* After HDF5 refused to open `path` as `expected` (OTHER: as anything): fails with the cause. */
h5reader_status hdf5_explain_refusal(const hdf5_file *file, const char *path,
                                     h5reader_object_kind expected);

typedef enum { LIST_MEMBERS, LIST_TREE, LIST_ATTRIBUTES } listing_kind;

h5reader_status hdf5_list(const hdf5_file *file, const char *path, listing_kind what,
                          h5reader_listing **listing);

#endif
