/* A long series is scanned by several ranks. Rank 0 broadcasts an offer of its files or groups,
 * each scanner takes a share of them, and rank 0 joins what they found. A share that its scanner
 * could not do, for whatever reason, rank 0 scans itself. So errors are the same as when it scans
 * alone. */
#ifndef H5READER_SERIES_SHARES_H
#define H5READER_SERIES_SHARES_H

#include "series/hold.h"
#include "series/pattern.h"

/* Differs between files, and after a write. 0 if the file cannot be looked at. */
uint64_t series_file_version(const char *path);

/* On rank 0. Scans these files, or these groups of the open file. */
h5reader_status series_scan_steps(series_scan *scan, const step_matches *steps, bool are_files);

/* Whether what rank 0 has broadcast is an offer, and not yet the table. */
bool series_is_offer(const void *bytes, size_t size);

/* Collective. The other ranks' part of series_scan_steps. */
h5reader_status series_take_offer(h5reader *job, const char *path,
                                  const h5reader_series_options *options, const void *bytes);

#endif
