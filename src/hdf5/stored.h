/* What a dataset or attribute is, and how its elements can be had. */
#ifndef H5READER_HDF5_STORED_H
#define H5READER_HDF5_STORED_H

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

typedef struct {
    route route;
    geometry geometry;
    value_type *type;
    pipeline filters;
    bool unfiltered_edge_chunks;
    storage *storage; /* NULL under another file driver */
    uint64_t address; /* of a dataset's header in that storage, as an object reference gives it */
    uint64_t serial;  /* no other dataset of this process ever has the same */
    bool is_unnamed;  /* it was opened by a reference, so its name is no path */
    bool has_copies;  /* the ranks have different files for it, so each reads its own */

    h5reader_dataset_info info;
    const h5reader_dataset_info *blamed; /* if not NULL, messages name this dataset instead */
    char filter_names[256];

    const hdf5_file *file;
    h5reader_hid id, memory_type;

    struct heap_values *heap;      /* for ROUTE_HEAP; see hdf5/descriptors.h */
    struct mapped_dataset *mapped; /* for ROUTE_MAPPED; see hdf5/mapped.h */
    h5reader_hid creation;         /* a virtual dataset's, until mapped_open takes it */

    /* These change under the lock. */
    unsigned char *values;      /* for ROUTE_MEMORY all of them; else the fill value, once known */
    uint64_t missing_signature; /* of HDF5's failure to find a chunk that was never written */
} stored_dataset;

#endif
