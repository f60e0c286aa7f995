/* A read-only HDF5 file driver. Through it the library sees what HDF5 reads: it counts requests,
 * makes a short read an error, shares metadata between ranks, and learns where chunks lie. It takes
 * no file lock, so it neither blocks nor is blocked by other opens of the file. */
#ifndef H5READER_HDF5_DRIVER_H
#define H5READER_HDF5_DRIVER_H

#include "base/meter.h"
#include "hdf5/journal.h"
#include "hdf5/library.h"
#include "storage/storage.h"

/* How the driver treats this thread's reads, between watch_begin and watch_end. */
typedef struct watch {
    meter *meter;
    uint64_t owner;      /* files opened for different owners share nothing inside HDF5 */
    bool all_metadata;   /* strings and small values count as metadata too */
    journal *journal;    /* or NULL */
    storage *next_open;  /* stands for the next file that HDF5 opens, or NULL */
    bool locating;       /* note where data would be read, and read nothing */
    uint64_t data_reads; /* so far; the last was at `last_data` */
    h5reader_range last_data;

    struct watch *outer;
    failure trouble;
} watch;

uint64_t watch_new_owner(void);
void watch_begin(watch *w, meter *m, uint64_t owner);

/* A failed read decides the outcome, even where HDF5 carried on as if a file were absent. */
h5reader_status watch_end(watch *w, h5reader_status status);

/* The rest need the lock. */

/* A new file access list for this driver; negative on failure. */
h5reader_hid driver_file_access(void);

/* Whether reads under this list reach the driver as HDF5's callers made them. */
bool driver_is_in_charge(h5reader_hid file_access);

/* The file that holds an object, which an external link may have led to. It must use this driver.
 */
storage *driver_storage_of(h5reader_hid object);

#endif
