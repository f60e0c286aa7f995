/* Asks HDF5 about objects, and writes their records for a catalog. */
#ifndef H5READER_HDF5_WALK_H
#define H5READER_HDF5_WALK_H

#include "hdf5/catalog.h"

/* Needs the lock and a scope. Fails unless `path` is a group. Its address is 0 if an external link
 * leads to it. */
h5reader_status locate_group(const hdf5_file *file, const char *path, uint64_t *address);

/* Needs the lock and a scope. Appends the object's record if that fits `*room`, and takes what it
 * will cost a catalog from that. Otherwise sets `*room` to 0.
 *
 * What is damaged or unsupported is left out: its error is for the rank that asks for it. */
h5reader_status record_object(const hdf5_file *file, uint64_t address, buffer *records,
                              uint64_t *room);

#endif
