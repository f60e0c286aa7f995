/* A population of any kind, as the file has it: its group, with every dataset below it open, so
 * that no later read needs a collective call to open one. */
#ifndef H5READER_SONATA_SOURCE_H
#define H5READER_SONATA_SOURCE_H

#include "sonata/call.h"

#include <h5reader/sonata.h>

typedef struct {
    h5reader_file *file;
    char *name;
    char *path;
    char *where; /* the path and the file, for messages */
    h5reader_listing *tree;
    h5reader_dataset **datasets; /* one for each name of the tree; NULL where it is no dataset */
} sonata_source;

/* Collective. `source` starts zeroed, and is closed after a failure too. */
h5reader_status sonata_open_source(sonata_call *call, h5reader_population_kind kind,
                                   const char *name, sonata_source *source);
void sonata_close_source(sonata_source *source);

/* The dataset at this relative path, or NULL. */
h5reader_dataset *sonata_dataset(const sonata_source *source, const char *name);

/* The dataset `name`, or else the one at `other_name` (which may be NULL), with that many axes. */
h5reader_status sonata_require_dataset(const sonata_source *source, const char *name,
                                       const char *other_name, size_t axis_count,
                                       h5reader_dataset **dataset);

/* The length of the first axis. */
uint64_t sonata_rows(const h5reader_dataset *dataset);

h5reader_status sonata_require_rows(const sonata_source *source, const h5reader_dataset *dataset,
                                    uint64_t rows);

/* Collective. An attribute's text, for h5reader_free_strings; NULL if it is absent or no text. */
h5reader_status sonata_read_label(sonata_call *call, const char *object, const char *name,
                                  char **label);

#endif
