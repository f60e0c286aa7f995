/* HDF5 tells its file driver nothing about the caller. So the library brackets its HDF5 calls with
 * a scope, which tells the driver how to treat this thread's reads, and brings back their failures.
 */
#ifndef H5READER_HDF5_SCOPE_H
#define H5READER_HDF5_SCOPE_H

#include "base/meter.h"
#include "hdf5/journal.h"
#include "storage/storage.h"

typedef struct driver_scope {
    meter *meter;
    uint64_t owner;        /* files opened for different owners share nothing inside HDF5 */
    bool all_metadata;     /* strings and small values count as metadata too */
    journal *journal;      /* or NULL */
    storage *next_open;    /* stands for the next file that HDF5 opens, or NULL */
    uint64_t files_opened; /* so far; it shows whether HDF5 has followed an external link */
    bool locating;         /* note where data would be read, and read nothing */
    uint64_t data_reads;   /* so far; the last was at `last_data` */
    h5reader_range last_data;

    struct driver_scope *outer;
    failure first_failure;
} driver_scope;

uint64_t scope_new_owner(void);
void scope_begin(driver_scope *scope, meter *m, uint64_t owner);

/* A failed read decides the outcome, even where HDF5 carried on as if a file were absent. */
h5reader_status scope_end(driver_scope *scope, h5reader_status status);

/* This thread's innermost scope, or NULL. */
driver_scope *current_scope(void);

/* Keeps a failure for scope_end. Returns `status`. */
h5reader_status scope_note(h5reader_status status);

#endif
