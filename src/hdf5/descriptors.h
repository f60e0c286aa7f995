/* A dataset or attribute of variable-length values, seen as the descriptors that it stores. HDF5
 * trusts its heap, and loops for ever on a zeroed one, so it is never asked to follow them. These
 * calls need the lock. */
#ifndef H5READER_HDF5_DESCRIPTORS_H
#define H5READER_HDF5_DESCRIPTORS_H

#include "decode/heap.h"
#include "hdf5/stored.h"

typedef struct heap_values {
    /* The same storage, with opaque elements. It owns only its type, memory type and fill value. */
    stored_dataset descriptors;
    value_type *stored_type; /* with the sizes and offsets of the file */
    heap_format format;
} heap_values;

/* Sets `d->heap`, unless the type holds something that only HDF5 converts, or only HDF5 can find
 * the heap. `d` has its layout and its route, and `holder` is the storage of its file. */
h5reader_status descriptors_open(stored_dataset *d, h5reader_hid stored, const storage *holder);

/* The type as which HDF5 gives stored elements of this size unconverted. Negative on failure. */
h5reader_hid descriptors_memory_type(size_t bytes);

/* Needs no lock. Takes NULL too. The caller closes the memory type. */
void descriptors_free(heap_values *heap);

/* Needs a scope. Reads all of a small dataset or an attribute, in the source form, into zeroed
 * `values`. They point into `*batch`; free that after a failure too. */
h5reader_status descriptors_load_values(const stored_dataset *d, heap_batch *batch,
                                        unsigned char *values);

#endif
