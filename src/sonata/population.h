/* Opening nodes or edges. */
#ifndef H5READER_SONATA_POPULATION_H
#define H5READER_SONATA_POPULATION_H

#include "sonata/schema.h"

/* Collective. `population` starts zeroed but for its type table, and is closed after a failure too.
 * A NULL `name` opens the only one. */
h5reader_status sonata_load_population(sonata_call *call, h5reader_population_kind kind,
                                       const char *name, h5reader_population *population);

#endif
