/* Reads the attributes and small datasets of an open file into the builder's pool. */
#ifndef H5READER_SERIES_HOLD_H
#define H5READER_SERIES_HOLD_H

#include "series/builder.h"

#include <h5reader/series.h>

/* One rank's pass over the files of a series. */
typedef struct {
    h5reader_series_options options; /* with the defaults filled in */
    h5reader *reader;                /* has no communicator */
    h5reader *job;                   /* on rank 0, the reader that opens the series */
    bool failed_everywhere;          /* in a collective call on `job` */
    h5reader_file *file;
    const char *path; /* of that file */
    const char *layout;
    bool chars_are_strings; /* H5Part has no string type */
    series_builder builder;
} series_scan;

/* Holds the attributes of the object at `path` under the name `key`, and a dataset's own value. */
h5reader_status series_hold_object(series_scan *scan, const char *path, const char *key,
                                   h5reader_object_kind kind, series_span span);

/* The same for the object and all below it. */
h5reader_status series_hold_tree(series_scan *scan, const char *path, const char *key,
                                 h5reader_object_kind kind, series_span span);

/* Holds each of a dataset's first `count` rows as a value. */
h5reader_status series_hold_rows(series_scan *scan, h5reader_dataset *dataset, size_t count,
                                 series_value *values);

/* Whether a value that fails so should trouble only those who ask for it. The file itself is then
 * sound: the value has a type that cannot be read, or lies in another file that is missing. */
bool series_can_defer(h5reader_status status);

/* Makes a value that keeps the form of `value`, and whose reading fails for this reason. */
h5reader_status series_refuse_value(series_builder *builder, h5reader_status refusal,
                                    const char *reason, series_value *value);

#endif
