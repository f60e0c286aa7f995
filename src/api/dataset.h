/* Opening datasets, attributes and fields. */
#ifndef H5READER_API_DATASET_H
#define H5READER_API_DATASET_H

#include "backends/handles.h"

/* Collective. An attribute or, if `name` is NULL, a small dataset, in memory. */
h5reader_dataset *dataset_open_value(h5reader_file *file, const char *object, const char *name);

#endif
