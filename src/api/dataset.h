/* The handles of datasets, attributes and fields. */
#ifndef H5READER_API_DATASET_H
#define H5READER_API_DATASET_H

#include "api/metadata.h"

/* An empty handle, named `parent` or "parent<separator>child". Close it after a failure too. */
h5reader_status dataset_create(h5reader_file *file, const char *parent, char separator,
                               const char *child, h5reader_dataset **created);

static inline h5reader_dataset *dataset_retain(h5reader_dataset *d) {
    atomic_fetch_add(&d->references, 1);
    return d;
}

/* Collective. h5reader_open_datasets by addresses in `file`. `names` only label the handles, and
 * may be NULL. */
h5reader_status dataset_open_references(h5reader_file *file, const uint64_t *references,
                                        const char *const *names, size_t count,
                                        h5reader_dataset **datasets);

/* Call once `d->stored` is open. */
void dataset_adopt_description(h5reader_dataset *d);

/* `d`, unless `status` is a failure; then it is closed. */
h5reader_dataset *dataset_kept_if(h5reader_dataset *d, h5reader_status status);

/* For a call's `run`, before it opens `d` and after. A call may run twice, and may find that its
 * answer cannot be described. */
void stored_start_again(stored_dataset *d);
h5reader_status stored_finish_opening(stored_dataset *d, const h5reader_file *file,
                                      metadata_call *call);

/* Collective. For backends that follow the opening of datasets. */
h5reader_status tell_backends(h5reader_file *file, h5reader_dataset **datasets, size_t count);

/* Fails for a joined dataset, in which an address has no meaning. */
h5reader_status check_has_one_file(const h5reader_dataset *d);

/* For a call on the attributes of `d`: all but its `run`, `context` and `steps`. */
metadata_call call_on_attributes_of(const h5reader_dataset *d);

/* For its `run`. Sets `*id` to a new handle on `d`. */
h5reader_status dataset_open_again(const h5reader_dataset *d, metadata_call *call,
                                   h5reader_hid *id);

/* For its `recall`. NULL if the catalog lacks the dataset. */
static inline const object_record *record_of(const catalog *known, const h5reader_dataset *d) {
    return d->whole->stored.is_linked ? NULL : catalog_at(known, d->whole->stored.address);
}

/* Under the lock: an id in the file that holds `d`. `hdf5` is the one that the call runs on. */
static inline h5reader_hid neighbour_of(const h5reader_dataset *d, const hdf5_file *hdf5) {
    return d->whole->stored.is_linked || hdf5->storage == NULL ? d->whole->stored.id : hdf5->id;
}

#endif
