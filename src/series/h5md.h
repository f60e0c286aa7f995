/* The H5MD layout. Its root is the group that has a group named "h5md". */
#ifndef H5READER_SERIES_H5MD_H
#define H5READER_SERIES_H5MD_H

#include "series/hold.h"

/* Sets `root`, for free(), if one lies below "/". Several are an error. */
h5reader_status series_find_h5md_root(h5reader_file *file, char **root);

/* Adds the steps, and all values below the root. */
h5reader_status series_scan_h5md(series_scan *scan, const char *root);

#endif
