/* A type table's file, in SONATA's space-separated dialect or as a spreadsheet saves it. */
#ifndef H5READER_CIRCUIT_TABLE_FILE_H
#define H5READER_CIRCUIT_TABLE_FILE_H

#include "sonata/call.h"
#include "sonata/type_table.h"

/* Collective. Fills in zeroed `cells`, which then have at least the header. */
h5reader_status circuit_read_table(sonata_call *call, const char *path, sonata_cells *cells);

#endif
