/* Listings of a group's members or tree, or of an object's attributes. */
#ifndef H5READER_HDF5_LISTING_H
#define H5READER_HDF5_LISTING_H

#include "hdf5/file.h"

typedef enum { LIST_MEMBERS, LIST_TREE, LIST_ATTRIBUTES } listing_kind;

/* A listing is first gathered as plain data, which can go to other ranks. Each of these `entries`
 * is a kind in one byte, and then a name with its NUL. This appends "<folder><name>". */
h5reader_status listing_append(buffer *entries, h5reader_object_kind kind, const char *folder,
                               const char *name);

/* Sorts them. Free `*listing` after a failure too. */
h5reader_status listing_create(const void *entries, size_t size, h5reader_listing **listing);

/* Both need the lock and a scope. */
h5reader_status hdf5_list_open(const hdf5_file *file, h5reader_hid object, listing_kind what,
                               buffer *entries);
h5reader_status hdf5_list(const hdf5_file *file, const char *path, listing_kind what,
                          buffer *entries);

#endif
