/* Opening datasets, attributes and fields. */
#ifndef H5READER_API_DATASET_H
#define H5READER_API_DATASET_H

#include "backends/handles.h"

/* An empty handle, named `parent` or "parent<separator>child". Close it after a failure too. */
h5reader_status dataset_create(h5reader_file *file, const char *parent, char separator,
                               const char *child, h5reader_dataset **created);

/* Call once `d->stored` is open. */
void dataset_adopt_description(h5reader_dataset *d);

/* Collective. An attribute or, if `name` is NULL, a small dataset, in memory. */
h5reader_dataset *dataset_open_value(h5reader_file *file, const char *object, const char *name);

#endif
