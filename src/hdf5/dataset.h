/* Opens a dataset or an attribute, describes it, and chooses its route. */
#ifndef H5READER_HDF5_DATASET_H
#define H5READER_HDF5_DATASET_H

#include "hdf5/light.h"

/* These need the lock and a scope, and a zeroed `d`. Close it after a failure too. */
h5reader_status stored_open_dataset(stored_dataset *d, const hdf5_file *file, const char *name);

/* The dataset that `reference` names, in the file that holds `holder`. */
h5reader_status stored_open_reference(stored_dataset *d, const hdf5_file *file, h5reader_hid holder,
                                      uint64_t reference);

/* Takes over `id`, an open dataset. */
h5reader_status stored_adopt_dataset(stored_dataset *d, const hdf5_file *file, h5reader_hid id);

/* An attribute or, if `name` is NULL, a small dataset, in memory. A virtual one, or one that needs
 * a plugin's filter, is opened as any dataset is. */
h5reader_status stored_open_value(stored_dataset *d, hdf5_file *file, const char *object,
                                  const char *name);

/* An attribute of an open object, which lies in `holder`. */
h5reader_status stored_open_attribute_of(stored_dataset *d, const hdf5_file *file,
                                         h5reader_hid object, const storage *holder,
                                         const char *name);

/* From now on `d` gives its values as `memory_type`, a native type, which is copied. They come
 * through H5Dread unless `d` is ROUTE_MAPPED. */
h5reader_status stored_read_as(stored_dataset *d, h5reader_hid memory_type);

void stored_close(stored_dataset *d);

/* Returns `status`; if that is a failure, its message now names the file and the dataset. */
h5reader_status stored_blame(const stored_dataset *d, h5reader_status status);

#endif
