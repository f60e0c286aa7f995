/* Object references. Old and new ones alike are read as the 8-byte address of the object that they
 * name. All of these calls need the lock. */
#ifndef H5READER_HDF5_REFERENCES_H
#define H5READER_HDF5_REFERENCES_H

#include "base/memory.h"
#include "hdf5/library.h"

/* Whether the type is H5T_STD_REF, the reference of HDF5 1.12 and later. */
bool is_new_reference(h5reader_hid type);

/* A new memory type to read those as, alone or as a member; negative on failure. */
h5reader_hid new_reference_memory_type(void);

typedef struct {
    unsigned long file_number; /* HDF5's */
    uint64_t address;          /* of the object's header, counted from the end of the user block */
    h5reader_object_kind kind;
    bool has_several_links; /* hard ones */
} object_place;

/* For a file's id, the place of its root group. False on failure. */
bool locate_object(h5reader_hid object, object_place *place);

/* The same for the object that a path leads to. */
bool locate_named(h5reader_hid from, const char *path, object_place *place);

/* Where a hard link leads. `link` is an H5L_info_t. */
uint64_t address_of_link(const void *link);

/* Opens the object at `address` of the file that holds `neighbour`; negative on failure. */
h5reader_hid open_object_at(h5reader_hid neighbour, uint64_t address);

/* Fails for a reference that cannot name an object of its own file, such as a null one. */
h5reader_status check_reference(uint64_t reference);

/* The path of each object of one HDF5 file, by address. Zero-initialised, it is empty. */
typedef struct {
    unsigned long file_number;
    buffer entries; /* `keyed`: an address, and where its path starts in `paths` */
    buffer paths;
} path_table;

/* Fills the table for the file that holds `object`, unless it is for that file already. */
h5reader_status path_table_load(path_table *table, h5reader_hid object);

/* The path, to free; "" for a null reference. */
h5reader_status path_table_find(const path_table *table, uint64_t reference, char **path);
void path_table_free(path_table *table);

#endif
