/* The pass over the files of a series. */
#ifndef H5READER_SERIES_SCAN_H
#define H5READER_SERIES_SCAN_H

#include "series/hold.h"

/* On rank 0. Gives the bytes of the table, for free(). After a failure, the other ranks have it
 * too.
 */
h5reader_status series_scan_files(h5reader *reader, const char *path,
                                  const h5reader_series_options *options, void **bytes,
                                  size_t *size);

/* Scans one step: the file of that name, or that group of the open file. */
h5reader_status series_scan_step(series_scan *scan, bool is_file, int64_t step, const char *name);

/* Also counts its requests. */
void series_close_scanned_file(series_scan *scan);

#endif
