/* An open dataset or attribute as plain data, so that one rank asks HDF5 and the others need not.
 * Nothing here calls HDF5 or reads the file. Equal objects give equal bytes. */
#ifndef H5READER_HDF5_DESCRIPTION_H
#define H5READER_HDF5_DESCRIPTION_H

#include "hdf5/stored.h"

/* Not if other files are involved: it is virtual or joined, or lies behind an external link. */
bool can_be_described(const stored_dataset *d);

/* Whether description_borrow is sure to succeed on every rank, since it allocates nothing. */
bool description_is_plain(const stored_dataset *d);

/* Appends the description. That of an attribute holds its values. */
h5reader_status description_write(const stored_dataset *d, buffer *out);

/* `d` is zeroed, and needs stored_close after a failure too. It gets no name, and no HDF5 handle
 * until a read needs one. */
h5reader_status description_read(stored_dataset *d, const hdf5_file *file, const void *bytes,
                                 size_t size);

/* The same for `bytes` that outlive `d`, so that values need not be copied. */
h5reader_status description_borrow(stored_dataset *d, const hdf5_file *file, const void *bytes,
                                   size_t size);

#endif
