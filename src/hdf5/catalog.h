/* What a view has read ahead: one record for each object below a group. Records are plain data, so
 * any rank can write some, and all take the same. A look-up calls neither HDF5 nor MPI, and changes
 * nothing. Whatever a catalog lacks is asked of HDF5 instead. */
#ifndef H5READER_HDF5_CATALOG_H
#define H5READER_HDF5_CATALOG_H

#include "hdf5/listing.h"
#include "selection/sort.h"

/* Bytes of a record, counted from the end of its entries. */
typedef struct {
    uint32_t offset, size;
} record_span;

/* A group's link, or an attribute. */
typedef struct {
    uint64_t address;        /* of a link's object; 0 if that is not known to be in this file */
    uint32_t name;           /* the offset of its text */
    record_span description; /* of an attribute; empty if it was not read ahead */
    uint32_t is_hard_link;
} record_entry;

/* Its links follow it, then its attributes, each in strcmp order; then names and descriptions. */
typedef struct {
    uint64_t address;
    uint32_t size; /* of all that: a multiple of 8 */
    uint32_t link_count, attribute_count;
    record_span description; /* of a dataset; empty if it cannot be described */
    uint16_t kind, has_several_links;
} object_record;

static inline const record_entry *record_entries(const object_record *object) {
    return (const record_entry *)(object + 1);
}

/* Zero-initialised, it knows nothing. */
typedef struct {
    char *group;    /* the path of the first record's object */
    buffer records; /* one after another */
    size_t indexed; /* of their bytes */
    keyed *slots;   /* a hash table: each address met, and 1 + its record's offset, or 0 */
    size_t slot_count, address_count;
    buffer unvisited; /* `keyed`: the addresses that hard links led to, in the order of meeting */
} catalog;

/* The most that an address costs in `slots` and `unvisited`. */
enum { BYTES_AN_ADDRESS = 6 * sizeof(keyed) };

/* Takes in the records that were appended since the last call. */
h5reader_status catalog_index(catalog *c);

/* Its memory, near enough, and the same on all ranks. */
static inline uint64_t catalog_bytes(const catalog *c) {
    return c->records.size + c->address_count * BYTES_AN_ADDRESS;
}

void catalog_free(catalog *c);

/* NULL if it has none. */
const object_record *catalog_at(const catalog *c, uint64_t address);

/* False if the catalog cannot tell. Otherwise `*found` is NULL if there is no such object. */
bool catalog_find(const catalog *c, const char *path, const object_record **found);

/* Fails as HDF5 would unless the object is of the kind `expected` (OTHER: any). `*found` is NULL if
 * the catalog cannot tell. */
h5reader_status catalog_expect(const catalog *c, const char *path, h5reader_object_kind expected,
                               const object_record **found);

static inline h5reader_object_kind kind_of_record(const object_record *object) {
    return object != NULL ? (h5reader_object_kind)object->kind : H5READER_OBJECT_ABSENT;
}

/* NULL if the object has no such attribute. */
const record_entry *record_attribute(const object_record *object, const char *name);

static inline const char *record_bytes(const object_record *object, uint32_t offset) {
    return (const char *)(record_entries(object) + object->link_count + object->attribute_count) +
           offset;
}

/* Appends the entries of a listing. Clears `*is_known` if the catalog cannot tell them all. */
h5reader_status catalog_list(const catalog *c, const object_record *object, listing_kind what,
                             buffer *entries, bool *is_known);

#endif
