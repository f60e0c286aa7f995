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

    /* What hdf5_file_ready opens. All three are borrowed. */
    const char *path;
    storage *storage;    /* NULL under another file driver */
    h5reader_hid access; /* 0 for the driver's plain list */

    /* These belong to the open id: hdf5_file_open empties them without freeing. */
    buffer held_datasets;   /* their ids; see hdf5_file_hold_extents */
    path_table paths;       /* for the references that were last looked up */
    buffer folder;          /* the path of the last group that hdf5_near was asked about */
    h5reader_hid folder_id; /* 0 if it was asked only once; negative if it is not kept open */
} hdf5_file;

h5reader_status hdf5_file_open(hdf5_file *file, const char *path, h5reader_hid file_access);

/* Opens the file if it is not open yet. After a failed read it starts again with an empty cache,
 * which does not affect open datasets. */
h5reader_status hdf5_file_ready(hdf5_file *file);

/* Runs `work` under the lock and a scope of its own, once the file is ready. Any argument but
 * the file may be NULL. */
h5reader_status hdf5_file_run(hdf5_file *file, journal *j, h5reader_status (*work)(void *context),
                              void *context);

/* Makes `file` open what `origin` does. If that is open already, both have one id, and so the same
 * held extents. Needs neither the lock nor a scope. */
void hdf5_file_follow(hdf5_file *file, const hdf5_file *origin);

/* Keeps each dataset that can grow open until the file closes. HDF5 then gives any later open of it
 * the present extent, whatever a SWMR writer appends meanwhile. */
h5reader_status hdf5_file_hold_extents(hdf5_file *file);

void hdf5_file_close(hdf5_file *file);

/* An id, not to close, from which `*path` leads to the same object as from the root. When paths in
 * one group follow one another, it is that group, which spares HDF5 the walk from the root. */
h5reader_hid hdf5_near(hdf5_file *file, const char **path);

h5reader_status hdf5_find_object(const hdf5_file *file, const char *path,
                                 h5reader_object_kind *kind);

/* The failure for an object of the kind `found`, where another was `expected` (OTHER: any). */
h5reader_status refuse_object(h5reader_object_kind found, h5reader_object_kind expected);
h5reader_status refuse_attribute(const char *name);

/* After HDF5 refused to open `path` as `expected` (OTHER: as anything): fails with the cause. */
h5reader_status hdf5_explain_refusal(const hdf5_file *file, const char *path,
                                     h5reader_object_kind expected);

#endif
