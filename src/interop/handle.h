/* What lies behind a program's dataset handle. Every call here needs the HDF5 lock. */
#ifndef H5READER_INTEROP_HANDLE_H
#define H5READER_INTEROP_HANDLE_H

#include "base/error.h"

#include <h5reader/backend.h>

/* HDF5 gives each file that it opens a new number, and starts again only when it is shut down. A
 * read-only file cannot change while it keeps its number. So equal keys mean equal contents. */
typedef struct {
    uint64_t generation, file_number;
    uint64_t object[2]; /* its address, or its token */
} dataset_key;

typedef struct {
    h5reader_hid handle; /* the last that stood for it */
    dataset_key key;
    uint64_t name_hash;
    const char *cannot_open; /* why h5reader cannot open the same dataset; or NULL */
    const char *no_gain;     /* why it would be no faster than H5Dread, or differ; or NULL */
    bool filtered;
    h5reader_type number_type; /* H5READER_NATIVE unless it is a standard integer or float */
    size_t axis_count;
    uint64_t shape[H5READER_MAX_AXES];
} handle_info;

enum { MOST_DATASETS = 256 };

/* Starts zeroed. The oldest entry gives way to a new one. */
typedef struct {
    handle_info entries[MOST_DATASETS];
    size_t added, last_found;
} handle_table;

/* `*info` is valid while the lock is held. */
h5reader_status handle_look_up(handle_table *table, h5reader_hid dataset, const handle_info **info);

/* Gives the names under which the dataset can be opened now, for free() after a failure too.
 * `*obstacle` is NULL, or says why there are none. */
h5reader_status handle_locate(h5reader_hid dataset, char **path, char **name,
                              const char **obstacle);

/* The number type that `type` is, in this machine's byte order or, with `any_order`, in either.
 * H5READER_NATIVE for any other type. */
h5reader_type number_type_of(h5reader_hid type, bool any_order);
h5reader_hid hdf5_type_of(h5reader_type number_type);

#endif
