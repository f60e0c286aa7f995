/* Gives a held value in the type asked for, by the rules of h5reader_read_selection. Pure. */
#ifndef H5READER_SERIES_CONVERT_H
#define H5READER_SERIES_CONVERT_H

#include "series/table.h"

/* The message of a failure does not say which value it was. */
h5reader_status series_convert(const series_table *table, series_value value, h5reader_type type,
                               void *out, size_t out_bytes);

#endif
