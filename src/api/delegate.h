/* An open backend. Every call through the vtable is made here, with its default. */
#ifndef H5READER_API_DELEGATE_H
#define H5READER_API_DELEGATE_H

#include "api/registry.h"

struct h5reader_delegate {
    const backend_entry *entry;
    h5reader_file *file;
    void *state;
    h5reader_delegate *next;
};

/* Collective. NULL on all ranks, or on none. */
h5reader_delegate *delegate_open(h5reader_file *file, const backend_entry *entry);

/* Needs the HDF5 lock. */
h5reader_status backend_set_file_access(const backend_entry *entry, h5reader_hid file_access);

/* For all the file's backends. */
bool delegates_follow_datasets(const h5reader_file *file);
h5reader_status delegates_open_dataset(const h5reader_dataset *dataset);
void delegates_close_dataset(const h5reader_dataset *dataset);
void delegates_close(h5reader_file *file);

#endif
