/* An open backend. Every call through the vtable is made here, with its default. */
#ifndef H5READER_BACKENDS_DELEGATE_H
#define H5READER_BACKENDS_DELEGATE_H

#include "backends/registry.h"

struct h5reader_delegate {
    const backend_entry *entry;
    h5reader_file *file;
    void *state;
    bool is_executor; /* with options of its own */
    h5reader_delegate *next;
};

/* All ranks call it, since the backend's open_file may be collective. Each has its own outcome. */
h5reader_status delegate_create(h5reader_file *file, const backend_entry *entry,
                                h5reader_delegate **opened);

/* As in batch_slots. A backend that has none reads the whole batch at its start. */
h5reader_status delegate_start(h5reader_delegate *d, read_batch *b);
bool delegate_progress(const h5reader_delegate *d, read_batch *b);
h5reader_status delegate_finish(const h5reader_delegate *d, read_batch *b);

/* Needs the HDF5 lock. */
h5reader_status backend_set_file_access(const backend_entry *entry, h5reader_hid file_access);

/* For all the file's backends. */
bool delegates_follow_datasets(const h5reader_file *file);
h5reader_status delegates_open_dataset(const h5reader_dataset *dataset);
void delegates_close_dataset(const h5reader_dataset *dataset);
void delegates_close(h5reader_file *file);

#endif
