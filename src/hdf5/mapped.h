/* A virtual or joined dataset: its mappings, and what is known of its sources. */
#ifndef H5READER_HDF5_MAPPED_H
#define H5READER_HDF5_MAPPED_H

#include "hdf5/dataset.h"
#include "plan/mapping_table.h"

typedef struct mapped_dataset mapped_dataset;

/* How a source's values become those of the dataset that maps it. */
typedef enum { SOURCE_AS_IS, SOURCE_TO_NATIVE, SOURCE_TO_NUMBERS } source_conversion;

/* What HDF5 has said of a source, so that it need not be asked again. */
typedef struct {
    uint64_t identity; /* of its file */
    source_conversion conversion;
    buffer bytes; /* the file's path, and then the description; empty if there is none */
} source_description;

typedef struct {
    struct open_source *open; /* NULL while it is closed */
    source_description described;
    uint64_t indirect_identity; /* of the further files that it led to; or 0 */
} source_state;

/* It is open if HDF5 has it open, or if it has a storage. It owns that, and its path. */
typedef struct {
    hdf5_file hdf5;
    size_t open_sources, undescribed_sources;
    uint64_t identity; /* of the version that belongs to the dataset; 0 if any will do */
} source_file;

struct mapped_dataset {
    mapping_table table;
    stored_dataset fill; /* one endless axis of the fill value; it owns only `values` */
    unsigned depth;      /* how many others lead to it */
    bool is_joined;
    size_t joined_axis;
    uint64_t opened_at; /* the time_of_day at which the outermost dataset was opened */

    /* These change under the lock. */
    source_state *sources; /* for each of the table's */
    source_file *files;    /* likewise */
};

/* These four need the lock and a scope. */

/* Follows stored_open_dataset. Does nothing unless the dataset is ROUTE_MAPPED. */
h5reader_status mapped_open(stored_dataset *d);

/* The same for a source of `outer`. */
h5reader_status mapped_open_within(stored_dataset *d, const mapped_dataset *outer);

/* For a ROUTE_MAPPED dataset whose shape and table the caller has made. */
h5reader_status mapped_finish(stored_dataset *d);

/* Takes the fill value of a mapped dataset from a creation list. */
h5reader_status mapped_read_fill_value(const stored_dataset *d, h5reader_hid creation);

/* Equal on the ranks that have the same source files. */
uint64_t mapped_sources_identity(const stored_dataset *d);

/* Comes before stored_close, after a failure too. Does nothing for other datasets. */
void mapped_close(stored_dataset *d);

/* ---- Its sources (open_sources.c) ----
 *
 * A source is opened when a read first needs it. The process keeps only so many open, and closes
 * the least recently used. */

/* No larger element is converted by a source_conversion. */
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

/* The source stays open until it is released. It is NULL if it is missing and the reader's options
 * ask for fill values there. */
h5reader_status source_acquire(const stored_dataset *d, size_t number, open_source **acquired);
void source_release(open_source *s);

/* Whether so many sources are in use that a read should release its own before it acquires more. */
bool sources_are_scarce(void);

/* Returns `status`; if that is a failure, its message now names the source. */
h5reader_status source_blame(const stored_dataset *d, source_name name, h5reader_status status);

/* The rest need the lock. */

/* Opens a source of `d` only for this call of `look`, which is given NULL if it is missing. Unless
 * it is NULL, the zeroed `*described` gets the file's identity and, where it can, a description. */
h5reader_status source_inspect(const stored_dataset *d, source_name name,
                               source_description *described,
                               h5reader_status (*look)(void *context, const stored_dataset *source),
                               void *context);

/* Takes over a description of the source with this number. */
void source_adopt_description(mapped_dataset *m, size_t number, source_description *described);

/* Whether the source's values have the same native type as those of `d`. */
bool has_same_native_type(const stored_dataset *source, const stored_dataset *d);

/* Closes one that has no users. */
void source_close(open_source *s);

#endif
