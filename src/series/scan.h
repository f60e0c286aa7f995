/* Rank 0's pass over the files of a series. */
#ifndef H5READER_SERIES_SCAN_H
#define H5READER_SERIES_SCAN_H

#include <h5reader/series.h>

/* Gives the bytes of the table, for free(). */
h5reader_status series_scan_files(h5reader *reader, const char *path,
                                  const h5reader_series_options *options, void **bytes,
                                  size_t *size);

#endif
