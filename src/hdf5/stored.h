/* What a dataset or attribute is, and how its elements can be had. */
#ifndef H5READER_HDF5_STORED_H
#define H5READER_HDF5_STORED_H

#include "base/lru.h"
#include "decode/filters.h"
#include "decode/value_type.h"
#include "hdf5/file.h"

typedef enum {
    ROUTE_FILE,   /* the fast path: bytes from the file, decoded here */
    ROUTE_FILL,   /* contiguous, and never written */
    ROUTE_HDF5,   /* H5Dread */
    ROUTE_HEAP,   /* variable length: the elements name objects in the global heap */
    ROUTE_MAPPED, /* virtual or joined: its elements lie in other datasets */
    ROUTE_MEMORY  /* read whole when it was opened */
} route;

typedef struct stored_dataset {
    route route;
    geometry geometry;
    value_type *type;
    pipeline filters;
    bool unfiltered_edge_chunks;
    storage *storage;  /* NULL under another file driver */
    uint64_t address;  /* of a dataset's header in that storage, as an object reference gives it */
    uint64_t serial;   /* no other dataset of this process ever has the same */
    bool is_unnamed;   /* it was opened by a reference, so its name is no path */
    bool is_linked;    /* an external link led to it, so it lies in another file than `file` */
    bool refuses_fill; /* a read that meets an unwritten element fails as unsupported */
    bool has_copies;   /* the ranks have different files for it, so each reads its own */

    struct {
        uint64_t root, base, most_entries;
    } tree; /* of a version 1 chunk index; the root is 0 until it is known */

    h5reader_dataset_info info;
    const h5reader_dataset_info *blamed; /* if not NULL, messages name this dataset instead */
    char filter_names[256];
    char layout[16], slow_path_reason[48]; /* the texts of `info`, if another rank described it */

    const hdf5_file *file;
    h5reader_hid id, memory_type; /* a light dataset's may be 0; see stored_need_handle */
    bool is_light;
    struct stored_dataset *handle_owner; /* itself; in a copy, the original */
    lru_link among_handles;              /* while it is light and `id` is open */

    struct heap_values *heap;      /* for ROUTE_HEAP; see hdf5/descriptors.h */
    struct mapped_dataset *mapped; /* for ROUTE_MAPPED; see hdf5/mapped.h */
    h5reader_hid creation;         /* a virtual dataset's, until mapped_open takes it */

    bool needs_no_shape; /* set before opening: one number may then pass for a scalar */
    bool borrows_values; /* they lie in a description */

    /* These change under the lock. */
    unsigned char *values;      /* for ROUTE_MEMORY all of them; else the fill value, once known */
    uint64_t missing_signature; /* of HDF5's failure to find a chunk that was never written */
} stored_dataset;

#endif
