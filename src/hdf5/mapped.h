/* A virtual or joined dataset: its mappings, and those of its sources that are open. A source is
 * opened when a read first needs it. The process keeps only so many open, and closes the least
 * recently used. */
#ifndef H5READER_HDF5_MAPPED_H
#define H5READER_HDF5_MAPPED_H

#include "base/lru.h"
#include "hdf5/dataset.h"
#include "plan/mapping_table.h"

typedef struct mapped_dataset mapped_dataset;

/* How a source's values become those of the dataset that maps it. */
typedef enum { SOURCE_AS_IS, SOURCE_TO_NATIVE, SOURCE_TO_NUMBERS } source_conversion;

/* No larger element is converted in these ways. */
enum { LARGEST_CONVERTED_ELEMENT = 16384 };

typedef struct open_source {
    stored_dataset stored;
    source_conversion conversion;
    mapped_dataset *owner;
    size_t number; /* in the owner's table */
    size_t users;
    lru_link idle; /* while it has no users */
    char label[];  /* its name in messages */
} open_source;

typedef struct {
    hdf5_file hdf5;
    size_t open_sources;
    uint64_t identity; /* of the version that belongs to the dataset; 0 if any will do */
} open_source_file;

struct mapped_dataset {
    mapping_table table;
    stored_dataset fill; /* one endless axis of the fill value; it owns only `values` */
    unsigned depth;      /* how many others lead to it */
    bool is_joined;
    size_t joined_axis;
    uint64_t opened_at; /* the time_of_day at which the outermost dataset was opened */

    /* These change under the lock. */
    open_source **sources;         /* for each of the table's; NULL while it is closed */
    open_source_file *files;       /* likewise; the id is 0 while it is closed */
    uint64_t *indirect_identities; /* for each source, of the further files that it led to; or 0 */
};

/* These four need the lock and a scope. */

/* Follows stored_open_dataset. Does nothing unless the dataset is ROUTE_MAPPED. */
h5reader_status mapped_open(stored_dataset *d);

/* For a ROUTE_MAPPED dataset whose shape and table the caller has made. */
h5reader_status mapped_finish(stored_dataset *d);

/* Takes the fill value of a mapped dataset from a creation list. */
h5reader_status mapped_read_fill_value(const stored_dataset *d, h5reader_hid creation);

/* Opens a source of `d` only for this call of `look`, which is given NULL if it is missing.
 * `*identity` becomes that of its file. */
h5reader_status mapped_inspect(const stored_dataset *d, source_name name, uint64_t *identity,
                               h5reader_status (*look)(void *context, const stored_dataset *source),
                               void *context);

/* Equal on the ranks that have the same source files. */
uint64_t mapped_sources_identity(const stored_dataset *d);

/* Whether the source's values have the same native type as those of `d`. Needs the lock. */
bool has_same_native_type(const stored_dataset *source, const stored_dataset *d);

/* Comes before stored_close, after a failure too. Does nothing for other datasets. */
void mapped_close(stored_dataset *d);

/* The source stays open until it is released. It is NULL if it is missing and the reader's options
 * ask for fill values there. */
h5reader_status source_acquire(const stored_dataset *d, size_t number, open_source **acquired);
void source_release(open_source *s);

/* Whether so many sources are in use that a read should release its own before it acquires more. */
bool sources_are_scarce(void);

/* Returns `status`; if that is a failure, its message now names the source. */
h5reader_status source_blame(const stored_dataset *d, source_name name, h5reader_status status);

#endif
