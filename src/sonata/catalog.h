/* The populations that a file holds, and where. */
#ifndef H5READER_SONATA_CATALOG_H
#define H5READER_SONATA_CATALOG_H

#include "sonata/call.h"

#include <h5reader/sonata.h>

/* "node population", and so on; NULL if `kind` is none of them. */
const char *sonata_kind_name(h5reader_population_kind kind);

/* Collective. Gives the population's name and the path of its group, for free(). A NULL `wanted`
 * stands for the only one. Reports of the older layout share the root, whose path is "". */
h5reader_status sonata_locate(sonata_call *call, h5reader_population_kind kind, const char *wanted,
                              char **name, char **path);

#endif
