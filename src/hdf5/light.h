/* An HDF5 handle on a dataset holds about 25 kB, and most reads need none. So a light dataset opens
 * one by its address when chunks must be found or H5Dread must be called. The process keeps only so
 * many of those open, and closes the least recently used. */
#ifndef H5READER_HDF5_LIGHT_H
#define H5READER_HDF5_LIGHT_H

#include "hdf5/stored.h"

/* Needs the lock. For an open dataset or attribute that can_be_described. */
void stored_make_light(stored_dataset *d);

/* Needs the lock and a scope. For a dataset that is about to be described: finds where its index
 * of chunks starts, so that other ranks may need no handle even for those. */
h5reader_status stored_locate_index(stored_dataset *d);

/* Needs the lock and a scope. Opens `d->id` and `d->memory_type`. The id is good until the lock is
 * released, and the type until the dataset closes. Does nothing unless the dataset is light. */
h5reader_status stored_need_handle(stored_dataset *d);

/* Part of stored_close. Takes the lock if there is anything to close. */
void stored_close_handles(stored_dataset *d);

#endif
